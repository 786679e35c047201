import { Group, Text, Textarea } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { http } from "../api/client";
import { usePreview } from "../api/usePreview";
import { jobPath } from "../app/links";
import { PlanView } from "../plan/PlanView";
import { Field } from "../ui/Field";
import { FormDialog } from "../ui/FormDialog";
import { OpenButton } from "../ui/OpenButton";
import { Hint } from "../ui/Page";
import type { DialogProps } from "./dialogs";
import { paramsOf } from "./key";

const base64Of = (blob: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

/** Dispatches a parameterized job, or launches a periodic one now, and goes to the new job. */
export function LaunchDialog({ job, onClose }: DialogProps) {
  const { parameterized } = job;
  const { meta_required = [], meta_optional = [], payload = "forbidden" } = parameterized ?? {};
  const [meta, setMeta] = useState(new Map<string, string>());
  const [text, setText] = useInputState("");
  const [file, setFile] = useState<File>();
  const navigate = useNavigate();
  const params = paramsOf(job);

  const launch = useMutation({
    async mutationFn() {
      if (!parameterized) return http.POST("/api/jobs/{id}/-/launch", { params });
      const body = {
        meta: Object.fromEntries([...meta].filter(([, value]) => value)),
        payload: await base64Of(file ?? new Blob([text])),
      };
      return http.POST("/api/jobs/{id}/-/dispatch", { params, body });
    },
    onSuccess: ({ data }) => data && navigate(jobPath(data.job, data.namespace)),
  });
  // The server plans a template as one launch.
  const preview = usePreview("launch", { job: job.job }, (body, signal) =>
    http.POST("/api/draft", { body, signal }),
  ).data?.preview;

  const action = parameterized ? "Dispatch" : "Launch";
  return (
    <FormDialog
      title={`${action} ${job.id}`}
      action={action}
      size={820}
      mutation={launch}
      onSubmit={() => launch.mutate()}
      onClose={onClose}
    >
      {[...meta_required, ...meta_optional].map((name) => (
        <Field
          key={name}
          label={name}
          required={meta_required.includes(name)}
          placeholder={meta_required.includes(name) ? "required" : "optional"}
          value={meta.get(name) ?? ""}
          onChange={(value) => setMeta(new Map(meta).set(name, value))}
        />
      ))}
      {payload !== "forbidden" && (
        <>
          <Textarea
            label="Payload"
            placeholder={payload}
            rows={3}
            spellCheck={false}
            value={text}
            onChange={(event) => {
              setText(event);
              setFile(undefined);
            }}
          />
          <Group gap={8}>
            <OpenButton onOpen={([chosen]) => setFile(chosen)}>Send a file instead</OpenButton>
            {file && <Hint>{file.name} will be sent as it is.</Hint>}
          </Group>
        </>
      )}
      <Text size="sm" fw={600}>
        Forecast
      </Text>
      {preview && <PlanView plan={{ ...preview.plan, notices: [] }} />}
    </FormDialog>
  );
}
