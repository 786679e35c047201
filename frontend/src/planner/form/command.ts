/** Between one command line and a task's `command` and `args`. */

const SHELL = ["/bin/sh", "-c"];
const PLAIN = /\$\{[\w.-]+\}|[^\s'"|&;<>()`$*?~#\\]/.source;
const WORD = new RegExp(`(?:'[^']*'|"[^"$\`\\\\]*"|${PLAIN})+`, "g");
const BARE = new RegExp(`^(?:${PLAIN})+$`);

const needsShell = (line: string) => line.replace(WORD, "").trim() !== "" || /^\s*\w+=/.test(line);

/** Plain and quoted words are run as they are. A pipe, a variable or the like takes a shell. */
export function wordsOf(line: string): string[] {
  if (needsShell(line)) return [...SHELL, line];
  return (line.match(WORD) ?? []).map((word) => word.replaceAll(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

export function lineOf(words: readonly string[]): string {
  const [shell, flag, script = ""] = words;
  const isScript = words.length === 3 && shell === SHELL[0] && flag === SHELL[1];
  if (isScript && needsShell(script)) return script;
  return words
    .map((word, later) =>
      BARE.test(word) && (later || !word.includes("="))
        ? word
        : `'${word.replaceAll("'", `'"'"'`)}'`,
    )
    .join(" ");
}
