/** Changes that the planner offers to make to the draft: an algorithm, or a way to fit. */

import { http, type Schemas } from "../api/client";
import { type DraftState, draftOf, isJson } from "./draft";
import { type Edit, setAttribute, together } from "./hcl/edits";
import { blockAt, type Outline, type Path } from "./hcl/outline";
import { quote } from "./hcl/values";

type Job = { TaskGroups?: { Name: string }[] } | null | undefined;

const groupPath = (name: string): Path => ["job", ["group", name]];

/** Where a suggested value is written, and the block that must be in the text for that. */
function placeOf({ group, task, field, device, value }: Schemas["Suggestion"]["edits"][number]) {
  const name = field.replace(/^resources\.(device\.)?/, "");
  const source = typeof value === "string" ? quote(value) : String(value);
  const holder: Path = task ? [...groupPath(group), ["task", task]] : groupPath(group);
  if (device === null)
    return { holder, path: task ? [...holder, "resources"] : holder, name, source };
  const path: Path = [...holder, "resources", ["device", device]];
  return { holder: path, path, name, source };
}

export function useAmend(
  state: DraftState,
  root: Outline,
  job: Job,
  onRefuse: (error: unknown) => void,
) {
  const { draft, change, replace } = state;

  /** The server writes the job as plain HCL, with its variables and dynamic blocks worked out. */
  async function rewrite(edit: Edit = (text) => text) {
    try {
      const { data } = await http.POST("/api/parse", { body: draft });
      replace(draftOf({ source: edit(data?.source ?? "") }), "Rewritten as plain HCL");
    } catch (error) {
      onRefuse(error);
    }
  }

  /** The text is edited in place when it spells out every block that the edit is for. */
  function amend(needs: Path[], edit: Edit) {
    const inPlace =
      !isJson(draft.source) && root.sound && needs.every((path) => blockAt(root, path));
    if (inPlace) change({ source: edit(draft.source) });
    else rewrite(edit);
  }

  return {
    rewrite: () => rewrite(),
    take({ edits }: Schemas["Suggestion"]) {
      const places = edits.map(placeOf);
      amend(
        places.map(({ holder }) => holder),
        together(...places.map(({ path, name, source }) => setAttribute(path, name, source))),
      );
    },
    setAlgorithm(algorithm: Schemas["Algorithm"]) {
      const groups = (job?.TaskGroups ?? []).map(({ Name }) => groupPath(Name));
      const edits = groups.map((path) =>
        setAttribute([...path, "placement"], "algorithm", quote(algorithm)),
      );
      amend(groups, together(...edits));
    },
  };
}
