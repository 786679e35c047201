// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL's interpolations
import { expect, test } from "vitest";
import { outline } from "./outline";
import { FIGURE, MHZ, MIB, readList, TEXT } from "./values";

test.each([
  ['say "hi" \\ bye', '"say \\"hi\\" \\\\ bye"'],
  ["app:${var.tag}", '"app:${var.tag}"'],
  ['${upper("a")}', '"${upper("a")}"'],
  ["$${HOME}", '"$${HOME}"'],
  ["curl -w %{http_code}", '"curl -w %%{http_code}"'],
  ["", '""'],
])("the text %s is written as %s and read back", (typed, source) => {
  expect(TEXT.write(typed)).toBe(source);
  expect(TEXT.read(source)).toBe(typed);
});

test("a shell's own expansion is not taken for an interpolation", () => {
  expect(TEXT.write("${PORT:-80}")).toBe('"$${PORT:-80}"');
});

test("an expression is shown as the template that means the same", () => {
  expect(TEXT.read("var.image")).toBe("${var.image}");
});

test.each(["<<EOT\na\nEOT", '"a\\nb"', '"%{ if true }a%{ endif }"', '"${f({ a = 1 })}"'])(
  "%s is left to the editor",
  (source) => expect(TEXT.read(source)).toBeUndefined(),
);

test.each([
  [MIB, "4 GiB", "4096"],
  [MIB, "1.5g", "1536"],
  [MIB, "4 GB", "3815"],
  [MIB, "4 * 1024", "4 * 1024"],
  [MIB, "4 apples", '"4 apples"'],
  [MIB, "1,024", '"1,024"'],
  [MHZ, "2.5 GHz", "2500"],
  [FIGURE, "var.count", "var.count"],
  [FIGURE, "-1", "-1"],
  [FIGURE, "10 Gbps", '"10 Gbps"'],
])("figure %#", (codec, typed, source) => expect(codec.write(typed)).toBe(source));

test("no typing, finished or not, breaks the file around it", () => {
  const lines = [
    '1 } job "x" { # /* <<EOT',
    '["a", ${b %{c "d\\',
    '$${a} $$${b} %%{c} ${"}',
    "2 // x",
  ];
  for (const line of lines) {
    for (let from = 0; from < line.length; from++) {
      for (let to = from + 1; to <= line.length; to++) {
        for (const codec of [TEXT, FIGURE]) {
          const text = `a { x = ${codec.write(line.slice(from, to))} }\nb {}`;
          const { sound, blocks } = outline(text);
          expect([text, sound, blocks.length]).toEqual([text, true, 2]);
        }
      }
    }
  }
});

test("only a list that is written out is read", () => {
  expect(readList('[\n  "-p", 80, var.x,\n]')).toEqual(["-p", "80", "${var.x}"]);
  expect(readList('["a", # why\n "b"]')).toBeUndefined();
  expect(readList('concat(["a"], var.more)')).toBeUndefined();
});
