import { useState } from "react";
import { api, http, refreshQueries, type Schemas } from "../api/client";
import { LONG_PAUSE_MS, usePreview } from "../api/usePreview";
import { allows, Effect } from "../plan/Effect";
import { Callout } from "../ui/Callout";
import { Changes } from "../ui/Changes";
import { differences, patchBetween, patched } from "../ui/differences";
import { EditedMeanwhile } from "../ui/EditedMeanwhile";
import { FormDialog } from "../ui/FormDialog";
import { Hint } from "../ui/Page";
import { toast } from "../ui/toast";
import { declarationsOf, mistakeInResources, rowsOf } from "./declarations";
import { ResourceFields } from "./ResourceFields";

interface Props {
  /** It stays live while the dialog is open. */
  cluster: Schemas["ClusterReply"];
  onClose(): void;
}

export function EditClusterResources({ cluster, onClose }: Props) {
  const [seen, setSeen] = useState(cluster.resources);
  const [rows, setRows] = useState(() => rowsOf(seen));
  const save = api.useMutation("put", "/api/cluster/resources", { onError: refreshQueries });

  const sent = save.isPending || save.isSuccess;
  const theirs = sent ? [] : differences(seen, cluster.resources);
  const mistake = mistakeInResources(rows);
  const resources = declarationsOf(rows);
  const mine = patchBetween(declarationsOf(rowsOf(seen)), resources);
  const ready = Object.keys(mine).length > 0 && !mistake;
  const preview = usePreview(
    "cluster resources",
    ready && !sent ? { resources, dry_run: true } : undefined,
    (body, signal) => http.PUT("/api/cluster/resources", { body, signal }),
    LONG_PAUSE_MS,
  );

  function onSuccess() {
    toast("Saved the cluster-wide resources.");
    onClose();
  }

  function merge() {
    setRows(rowsOf(patched(cluster.resources, mine)));
    setSeen(cluster.resources);
    save.reset();
  }

  return (
    <FormDialog
      title="Cluster-wide resources"
      action="Save"
      size={860}
      mutation={save}
      disabled={!allows(preview) || theirs.length > 0}
      onSubmit={() => save.mutate({ body: { resources, version: cluster.version } }, { onSuccess })}
      onClose={onClose}
    >
      <Hint>
        These are counted once across every node and pool: five licences, a floating address range.
      </Hint>
      <ResourceFields rows={rows} loaded={[]} onChange={setRows} />
      {theirs.length > 0 && (
        <EditedMeanwhile what="The resources" accept="Put my changes on top" onAccept={merge}>
          <Changes changes={theirs} />
        </EditedMeanwhile>
      )}
      {mistake && <Callout tone="bad">{mistake}</Callout>}
      {ready && <Effect preview={preview} none="No running or waiting job is affected." />}
    </FormDialog>
  );
}
