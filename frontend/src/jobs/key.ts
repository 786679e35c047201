import type { Schemas } from "../api/client";

export type Job = Schemas["JobDetail"];

/** The parameters by which every endpoint of a job names it. */
export const paramsOf = ({ id, namespace }: Pick<Job, "id" | "namespace">) => ({
  path: { id },
  query: { namespace },
});

/** A periodic or parameterized job runs nothing itself: its launches do. */
export const isTemplate = (job: Job) => job.periodic !== null || job.parameterized !== null;
