import { Button } from "@mantine/core";
import { Download } from "lucide-react";
import { lazy, Suspense } from "react";
import { api } from "../api/client";
import { Copyable } from "../ui/Copyable";
import { Facts } from "../ui/Facts";
import { download } from "../ui/files";
import { Panel } from "../ui/Page";
import { Loaded, Loading } from "../ui/states";
import styles from "./jobs.module.css";
import { type Job, paramsOf } from "./key";

const Editor = lazy(async () => ({
  default: (await import("../planner/editor/HclEditor")).HclEditor,
}));

/** The text that was submitted, with its variables and files. */
export function Source({ job }: { job: Job }) {
  const query = api.useQuery("get", "/api/jobs/{id}/-/source", { params: paramsOf(job) });
  return (
    <Loaded query={query} what="the source">
      {({ version, source, generated, file, variables, var_files, files }) => (
        <>
          <Panel
            title={`Version ${version}`}
            hint={generated ? "Written from the stored job" : file || "As it was submitted"}
            actions={
              <Button
                variant="default"
                leftSection={<Download size={13} />}
                onClick={() => download(file || `${job.id}.nomad.hcl`, source)}
              >
                Download
              </Button>
            }
            flush
          >
            <div className={styles.tall}>
              <Suspense fallback={<Loading what="the source" />}>
                <Editor label="Job file" value={source} />
              </Suspense>
            </div>
          </Panel>
          {Object.keys(variables).length > 0 && (
            <Panel title="Variables">
              <Facts of={variables} />
            </Panel>
          )}
          {Object.entries({ ...var_files, ...files }).map(([name, text]) => (
            <Panel key={name} title={name}>
              <Copyable what={name} text={text} />
            </Panel>
          ))}
        </>
      )}
    </Loaded>
  );
}

/** What a viewer gets in place of the text, which may hold secrets. */
export function Definition({ job }: { job: Job }) {
  return (
    <Panel title={`Version ${job.version}`} hint="As JSON, without its sensitive values">
      <Copyable what="the job" text={JSON.stringify(job.job, null, 2)} />
    </Panel>
  );
}
