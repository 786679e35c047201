// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Nomad's interpolations
import { expect, test } from "vitest";
import { lineOf, wordsOf } from "./command";

test.each([
  ["python3  train.py --epochs=3", ["python3", "train.py", "--epochs=3"]],
  [`echo "a b" 'c $d' ''`, ["echo", "a b", "c $d", ""]],
  ["serve --port ${NOMAD_PORT_http}", ["serve", "--port", "${NOMAD_PORT_http}"]],
  ["date | tee now", ["/bin/sh", "-c", "date | tee now"]],
  ["echo $HOME", ["/bin/sh", "-c", "echo $HOME"]],
  ["LANG=C sort", ["/bin/sh", "-c", "LANG=C sort"]],
  ["  ", []],
])("%s", (line, words) => expect(wordsOf(line)).toEqual(words));

test.each([
  [["echo", "it's", "a;b", ""]],
  [["/bin/sh", "-c", "date"]],
  [["/bin/sh", "-c", "a && b"]],
  [["a=b", "c"]],
])("the line for %j gives the same words", (words) =>
  expect(wordsOf(lineOf(words))).toEqual(words),
);
