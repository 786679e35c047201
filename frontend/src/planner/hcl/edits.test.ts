import { describe, expect, test } from "vitest";
import { addBlock, type Edit, removeBlock, setAttribute, setLabel, together } from "./edits";
import { outline } from "./outline";

const JOB = `# Why it exists.
job "a" {
  type = "batch" # Not a service.

  group "g" {
    meta { team = "ml" }

    task "t" {
      data = <<EOT
count = 9 } EOT {
EOT
    }
  }
}
`;
const GROUP = ["job", ["group", "g"]] as const;

const CASES: Record<string, [Edit, string, string]> = {
  "a value changes beside its comment": [
    setAttribute(["job"], "type", '"system"'),
    '"batch"',
    '"system"',
  ],
  "a new attribute is lined up with the others": [
    setAttribute(["job"], "priority", "70"),
    'type = "batch" # Not a service.',
    'type     = "batch" # Not a service.\n  priority = 70',
  ],
  "a first attribute goes above the blocks, and not into a heredoc": [
    setAttribute(GROUP, "count", "2"),
    'group "g" {',
    'group "g" {\n    count = 2\n',
  ],
  "an attribute can follow a heredoc": [
    setAttribute([...GROUP, "task"], "user", '"x"'),
    "EOT\n    }",
    'EOT\n      user = "x"\n    }',
  ],
  "a one-line block is opened": [
    setAttribute([...GROUP, "meta"], "tier", "1"),
    'meta { team = "ml" }',
    'meta {\n      team = "ml"\n      tier = 1\n    }',
  ],
  "missing blocks are made": [
    setAttribute([...GROUP, "network", ["port", "http"]], "to", "80"),
    "    }\n  }",
    '    }\n\n    network {\n      port "http" {\n        to = 80\n      }\n    }\n  }',
  ],
  "a block goes with its last attribute": [
    setAttribute([...GROUP, "meta"], "team", undefined),
    '    meta { team = "ml" }\n\n',
    "",
  ],
  "a label is quoted": [setLabel(["job"], 'b" {'), 'job "a"', 'job "b\\" {"'],
};

describe("an edit changes its part alone", () => {
  test.each(Object.entries(CASES))("%s", (_, [edit, old, next]) => {
    expect(edit(JOB)).toBe(JOB.replace(old, next));
    expect(outline(edit(JOB)).sound).toBe(true);
  });
});

test("taking back what was added restores the text", () => {
  const network = [...GROUP, "network"];
  const thereAndBack = together(
    setAttribute(GROUP, "count", "2"),
    addBlock(network, "port", "http"),
    removeBlock([...network, "port"]),
    setAttribute(GROUP, "count", undefined),
  );
  expect(thereAndBack(JOB)).toBe(JOB);
});
