import { useState } from "react";
import { api, http, refreshQueries, type Schemas } from "../../api/client";
import { LONG_PAUSE_MS, usePreview } from "../../api/usePreview";
import { allows, Effect } from "../../plan/Effect";
import { Callout } from "../../ui/Callout";
import { Changes } from "../../ui/Changes";
import { differences } from "../../ui/differences";
import { EditedMeanwhile } from "../../ui/EditedMeanwhile";
import { FormDialog } from "../../ui/FormDialog";
import { some } from "../../ui/format";
import { toast } from "../../ui/toast";
import { changeBetween, draftOf, mistakeIn } from "./draft";
import { NodeFields } from "./NodeFields";

export type Versions = Record<string, number>;

interface Props {
  title: string;
  /** The versions that the nodes have now. They stay live while the dialog is open. */
  versions: Versions;
  /** The present values, when one node is edited. */
  form?: Schemas["NodeForm"];
  onClose(): void;
}

export function EditNodes({ title, versions, form, onClose }: Props) {
  const [base] = useState(() => draftOf(form ?? {}));
  const [draft, setDraft] = useState(base);
  const [seen, setSeen] = useState({ versions, form });
  const save = api.useMutation("patch", "/api/nodes", { onError: refreshQueries });

  const sent = save.isPending || save.isSuccess;
  const overtaken = Object.keys(versions).filter(
    (name) => !sent && versions[name] !== seen.versions[name],
  );
  const mistake = mistakeIn(draft);
  const change = mistake ? undefined : changeBetween(base, draft);
  const unchecked = Object.fromEntries(Object.keys(versions).map((name) => [name, null]));
  const preview = usePreview(
    "edit nodes",
    change && !sent ? { ...change, nodes: unchecked, dry_run: true } : undefined,
    (body, signal) => http.PATCH("/api/nodes", { body, signal }),
    LONG_PAUSE_MS,
  );

  function onSuccess() {
    toast(`Saved ${some(Object.keys(versions))}.`);
    onClose();
  }

  return (
    <FormDialog
      title={title}
      action="Save"
      size={860}
      mutation={save}
      disabled={!allows(preview) || overtaken.length > 0}
      onSubmit={() => save.mutate({ body: { ...change, nodes: seen.versions } }, { onSuccess })}
      onClose={onClose}
    >
      <NodeFields base={base} draft={draft} many={!form} onChange={setDraft} />
      {overtaken.length > 0 && (
        <EditedMeanwhile
          what={some(overtaken)}
          accept="Put my changes on top"
          onAccept={() => {
            setSeen({ versions, form });
            save.reset();
          }}
        >
          <Changes changes={differences(seen.form, form)} />
        </EditedMeanwhile>
      )}
      {mistake && <Callout tone="bad">{mistake}</Callout>}
      {change && <Effect preview={preview} none="No running or waiting job is affected." />}
    </FormDialog>
  );
}
