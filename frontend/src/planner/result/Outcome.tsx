import { Anchor, Loader } from "@mantine/core";
import { FileCode } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Schemas } from "../../api/client";
import { jobPath, mapPath } from "../../app/links";
import { term } from "../../map/search";
import { PlanCounts, PlanView } from "../../plan/PlanView";
import { refusalTitle } from "../../plan/useShownPlan";
import bench from "../../plan/workbench.module.css";
import { Callout } from "../../ui/Callout";
import { count } from "../../ui/format";
import { Hint, Panel } from "../../ui/Page";
import { Empty, Loading, Refusal } from "../../ui/states";
import { Time } from "../../ui/Time";
import type { Draft } from "../draft";
import { isInSource } from "../JobPane";
import styles from "../planner.module.css";

interface Props {
  draft: Draft;
  reply?: Schemas["DraftReply"];
  shown?: Schemas["PlanReply"];
  /** False while the reply belongs to an earlier draft. */
  current: boolean;
  error: unknown;
  applied?: Schemas["AppliedReply"];
  refusal: unknown;
  action: ReactNode;
  /** Ways to make the job fit. */
  children?: ReactNode;
  onSelectNode(name: string): void;
  onGoTo(place: Schemas["Place"]): void;
}

/** The plan, or what stands in its way, and what became of applying it. */
export function Outcome(props: Props) {
  const { draft, reply, shown, current, error, applied, refusal, action, onSelectNode } = props;
  const isBlank = !draft.source.trim();
  const actions = (
    <>
      {!current && !isBlank && (
        <Loader size={13} color="gray" role="status" aria-label="Planning" />
      )}
      {shown && (
        <Hint>{shown.version === null ? "New job" : `Updates version ${shown.version}`}</Hint>
      )}
      {action}
    </>
  );
  return (
    <Panel title="Plan" hint={shown && <PlanCounts plan={shown.plan} />} actions={actions} flush>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className={bench.scroll} data-padded tabIndex={0}>
        {applied && <Applied applied={applied} />}
        <Refusal error={refusal} title={refusalTitle(refusal)} />
        <Refusal error={error} title="Could not plan" />
        {isBlank && <Empty icon={FileCode} title="Paste a job, open a file or pick a template" />}
        {!isBlank && !reply && !error && <Loading what="the plan" />}
        {reply && reply.problems.length > 0 && <Problems {...props} problems={reply.problems} />}
        {shown?.next_launch && (
          <Callout>
            Its first launch is <Time at={shown.next_launch} />.
          </Callout>
        )}
        {props.children}
        {shown && <PlanView {...shown} withoutCounts onSelectNode={onSelectNode} />}
      </div>
    </Panel>
  );
}

function Applied({ applied: { submitted, plan } }: { applied: Schemas["AppliedReply"] }) {
  const { job, namespace, version, changed } = submitted;
  const title = changed
    ? `Applied ${job} as version ${version}`
    : `${job} is at version ${version} already`;
  return (
    <div role="status">
      <Callout tone="good" title={title}>
        <PlanCounts plan={plan} />
        <p style={{ margin: "6px 0 0" }}>
          <Link to={jobPath(job, namespace)}>Open the job</Link> or{" "}
          <Link to={mapPath({ q: term("job", job) })}>see it on the map</Link>.
        </p>
      </Callout>
    </div>
  );
}

function Problems({
  problems,
  draft,
  onGoTo,
}: Props & { problems: readonly Schemas["Problem"][] }) {
  return (
    <Callout tone="bad" title={`${count(problems.length, "problem")} to mend`}>
      <div className={styles.problems}>
        {problems.map((problem) => {
          const { file, line, column } = problem.place;
          const where = [file, line, column].filter(Boolean).join(":");
          return (
            <div key={`${where} ${problem.message}`}>
              {isInSource(problem, draft) ? (
                <Anchor component="button" inherit onClick={() => onGoTo(problem.place)}>
                  Line {line}
                </Anchor>
              ) : (
                where && `${where}: `
              )}
              {problem.message}
            </div>
          );
        })}
      </div>
    </Callout>
  );
}
