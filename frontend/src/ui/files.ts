import { mib } from "./format";

const MOST_MIB = 2;

/** A file's text. Bytes that are not UTF-8 are refused: guessing could run the wrong command. */
export async function readText(file: File): Promise<string> {
  if (file.size > MOST_MIB * 2 ** 20) {
    throw new Error(`${file.name} is ${mib(file.size / 2 ** 20)}. The most is ${mib(MOST_MIB)}.`);
  }
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8, and open it again.`);
  }
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
