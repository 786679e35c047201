/** The ways in which a job gets into the planner, other than by typing. */

import { Button, Menu } from "@mantine/core";
import { ChevronDown, Download } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useSearchParams } from "react-router";
import { api, http, NOT_LIVE } from "../api/client";
import { download, readText } from "../ui/files";
import { OpenButton } from "../ui/OpenButton";
import { type Draft, type DraftState, draftOf, isJson } from "./draft";

export function useOpening({ replace }: DraftState) {
  const [error, refuse] = useState<unknown>();
  function open(draft: Partial<Draft>, what: string) {
    refuse(undefined);
    replace(draftOf(draft), `Opened ${what}`);
  }
  const openFile = (file?: File) =>
    file && readText(file).then((source) => open({ source, file: file.name }, file.name), refuse);

  // /planner?job=ID opens a stored job once. The query then goes, so a reload keeps the edits.
  const [params, setParams] = useSearchParams();
  const [id, namespace] = [params.get("job"), params.get("namespace") ?? "default"];
  const openStored = useEffectEvent(async (id: string, namespace: string) => {
    setParams({}, { replace: true });
    const params = { path: { id }, query: { namespace } };
    await http
      .GET("/api/jobs/{id}/-/source", { params })
      .then(({ data }) => open(data ?? {}, id), refuse);
  });
  useEffect(() => {
    if (id) openStored(id, namespace);
  }, [id, namespace]);

  return { error, refuse, open, openFile };
}

export type Opening = ReturnType<typeof useOpening>;

export function Openers({ opening, draft }: { opening: Opening; draft: Draft }) {
  const starters = api.useQuery("get", "/api/editor/starters", undefined, NOT_LIVE).data?.items;
  const name = isJson(draft.source) ? "job.json" : "job.nomad.hcl";
  return (
    <>
      <Menu position="bottom-end" shadow="md">
        <Menu.Target>
          <Button variant="default" rightSection={<ChevronDown size={13} />}>
            Templates
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item onClick={() => opening.open({}, "a new job")}>New job</Menu.Item>
          <Menu.Divider />
          {starters?.map(({ name, title, source }) => (
            <Menu.Item key={name} onClick={() => opening.open({ source }, `“${title}”`)}>
              {title}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      <OpenButton onOpen={([file]) => opening.openFile(file)}>Open a file</OpenButton>
      <Button
        variant="default"
        leftSection={<Download size={13} />}
        onClick={() => download(draft.file || name, draft.source)}
      >
        Download
      </Button>
    </>
  );
}
