import { Button } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { Lock } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { Link } from "react-router";
import { api, http, type Schemas } from "../api/client";
import { usePreview } from "../api/usePreview";
import { useMay } from "../app/session";
import { WithCluster } from "../live/live";
import { useShownPlan } from "../plan/useShownPlan";
import bench from "../plan/workbench.module.css";
import { Page, Panel } from "../ui/Page";
import { Empty } from "../ui/states";
import { useAmend } from "./amend";
import { useDraft } from "./draft";
import { outline } from "./hcl/outline";
import { JobPane, type PaneHandle } from "./JobPane";
import { Openers, useOpening } from "./opening";
import { Outcome } from "./result/Outcome";
import { Placements } from "./result/Placements";
import { Suggestions } from "./result/Suggestions";

export function PlannerPage() {
  if (useMay("operator")) return <Planner />;
  return (
    <Page title="Planner">
      <Empty icon={Lock} title="Planning a job takes the operator role">
        An admin can give it to you. Meanwhile you can{" "}
        <Link to="/what-if">try changes to the nodes</Link>.
      </Empty>
    </Page>
  );
}

function Planner() {
  const state = useDraft();
  const { draft } = state;
  const root = useMemo(() => outline(draft.source), [draft.source]);
  const pane = useRef<PaneHandle>(null);
  const opening = useOpening(state);
  const [selected, select] = useState("");

  const isBlank = !draft.source.trim();
  const preview = usePreview("draft", isBlank ? undefined : draft, async (body, signal) => {
    const { data } = await http.POST("/api/draft", { body, signal });
    return { data: data && { ...data, planned: data.preview ? body : undefined } };
  });
  const reply = isBlank ? undefined : preview.data;
  const { shown, onError } = useShownPlan(reply?.preview);
  const apply = api.useMutation("post", "/api/apply", { onError });
  const amend = useAmend(state, root, reply?.job, opening.refuse);

  // What became of an apply is shown until the draft is changed.
  const [sent, setSent] = useState<{ draft: Schemas["JobInput"]; token: string }>();
  const isSent = sent?.draft === draft;
  const isSpent = apply.isSuccess && sent?.token === shown?.token;
  const ready = preview.current && !preview.error && shown && !isSpent;
  function submit() {
    if (!ready || apply.isPending) return;
    setSent({ draft, token: shown.token });
    apply.mutate({ body: { ...draft, token: shown.token } });
  }
  useHotkeys([["mod+Enter", submit]], [], true);

  return (
    <Page title="Planner" fill actions={<Openers opening={opening} draft={draft} />}>
      <div className={bench.bench}>
        <Panel flush className={bench.input}>
          <JobPane
            ref={pane}
            state={state}
            root={root}
            opening={opening}
            problems={preview.current ? reply?.problems : undefined}
            onRewrite={reply?.job ? amend.rewrite : undefined}
          />
        </Panel>
        <Panel flush className={bench.map}>
          <WithCluster>
            {(cluster) => (
              <Placements
                cluster={cluster}
                planned={reply?.planned}
                shown={shown}
                selected={selected}
                onSelect={select}
                onUse={amend.setAlgorithm}
              />
            )}
          </WithCluster>
        </Panel>
        <Outcome
          draft={draft}
          reply={reply}
          shown={shown}
          current={preview.current}
          error={preview.error}
          applied={isSent ? apply.data : undefined}
          refusal={isSent ? apply.error : undefined}
          onSelectNode={select}
          onGoTo={(place) => pane.current?.goTo(place)}
          action={
            <Button disabled={!ready} loading={apply.isPending} title="Ctrl+Enter" onClick={submit}>
              Apply
            </Button>
          }
        >
          {reply?.planned && shown && shown.plan.unplaced.length > 0 && (
            <Suggestions planned={reply.planned} current={preview.current} onTake={amend.take} />
          )}
        </Outcome>
      </div>
    </Page>
  );
}
