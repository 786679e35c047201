/** What the person has typed and opened. It is kept in the browser, for each user. */

import { useCallback, useEffect, useState } from "react";
import type { Schemas } from "../api/client";
import { useMe } from "../app/session";

export type Draft = Required<
  Pick<Schemas["JobInput"], "file" | "variables" | "var_files" | "files">
> & {
  source: string;
};

const FIRST_JOB = `job "example" {
  group "main" {
    count = 3

    task "main" {
      driver = "exec"

      config {
        command = "/bin/sleep"
        args    = ["3600"]
      }

      resources {
        cpu    = 500
        memory = 256
      }
    }
  }
}
`;

export function draftOf(given: Partial<Draft> = {}): Draft {
  const { source = FIRST_JOB, file = "", variables = {}, var_files = {}, files = {} } = given;
  // The editor counts a line's end as one character, and the form's edits must agree with it.
  return { source: source.replaceAll(/\r\n?/g, "\n"), file, variables, var_files, files };
}

export const isJson = (source: string) => /^\s*[{[]/.test(source);

interface Kept {
  draft: Draft;
  /** The draft that a file, a template or a rewrite took the place of. */
  replaced?: { draft: Draft; by: string };
}

/** Each tab keeps its own draft. A new tab starts from the one that was changed last. */
function load(key: string): Kept {
  try {
    const { draft, replaced } = JSON.parse(
      sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "{}",
    );
    return { draft: draftOf(draft), replaced };
  } catch {
    return { draft: draftOf() };
  }
}

function save(key: string, kept: Kept): boolean {
  try {
    const text = JSON.stringify(kept);
    sessionStorage.setItem(key, text);
    localStorage.setItem(key, text);
    return true;
  } catch {
    return false; // Storage is full or turned off.
  }
}

export function useDraft() {
  const key = `bayplan draft ${useMe().username}`;
  const [kept, setKept] = useState(() => load(key));
  const [saved, setSaved] = useState(true);
  useEffect(() => setSaved(save(key, kept)), [key, kept]);

  const change = useCallback(
    (part: Partial<Draft>) => setKept((old) => ({ ...old, draft: { ...old.draft, ...part } })),
    [],
  );
  const replace = useCallback(
    (draft: Draft, by: string) =>
      setKept((old) => {
        const isWorthKeeping = ![FIRST_JOB, draft.source, ""].includes(old.draft.source);
        return { draft, replaced: isWorthKeeping ? { draft: old.draft, by } : old.replaced };
      }),
    [],
  );
  const forget = () => setKept(({ draft }) => ({ draft }));
  return { ...kept, saved, change, replace, forget };
}

export type DraftState = ReturnType<typeof useDraft>;
