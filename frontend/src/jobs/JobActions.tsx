import { Button } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";
import { mapPath, plannerPath } from "../app/links";
import { useMay } from "../app/session";
import { term } from "../map/search";
import { ScaleDialog, StopDialog } from "./dialogs";
import { isTemplate, type Job } from "./key";
import { LaunchDialog } from "./LaunchDialog";

const DIALOGS = { launch: LaunchDialog, scale: ScaleDialog, stop: StopDialog };

export function JobActions({ job }: { job: Job }) {
  const { id, namespace, parent, stopped, type } = job;
  const [open, setOpen] = useState<keyof typeof DIALOGS>();
  const onMap = (
    <Button variant="default" component={Link} to={mapPath({ q: term("job", id) })}>
      Show on the map
    </Button>
  );
  if (!useMay("operator")) return onMap;
  const Dialog = open && DIALOGS[open];
  return (
    <>
      {onMap}
      {!parent && (
        <Button variant="default" component={Link} to={plannerPath(id, namespace)}>
          {stopped ? "Run again" : "Edit"}
        </Button>
      )}
      {!stopped && !parent && !isTemplate(job) && !type.startsWith("sys") && (
        <Button variant="default" onClick={() => setOpen("scale")}>
          Scale
        </Button>
      )}
      <Button variant="default" onClick={() => setOpen("stop")}>
        {stopped ? "Purge" : "Stop"}
      </Button>
      {!stopped && isTemplate(job) && (
        <Button onClick={() => setOpen("launch")}>
          {job.parameterized ? "Dispatch" : "Launch now"}
        </Button>
      )}
      {Dialog && <Dialog job={job} onClose={() => setOpen(undefined)} />}
    </>
  );
}
