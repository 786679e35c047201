/** The node form's fields, and the smallest request that carries what was changed in them. */

import type { Schemas } from "../../api/client";
import {
  declarationsOf,
  mistakeInResources,
  type ResourceRow,
  rowsOf,
} from "../../resources/declarations";
import { patchBetween, same } from "../../ui/differences";
import { type Keyed, keyed } from "../../ui/EditableList";
import { entriesOf, type Pair, pairsOf, repetitionIn } from "../../ui/pairs";

export interface DeviceRow {
  name: string;
  count: string;
  memory: string;
  /** The ids, attributes and health that the form leaves as they are. */
  rest: Omit<Schemas["DeviceGroup"], "name">;
}

export interface Draft {
  datacenter: string;
  pool: string;
  nodeClass: string;
  resources: Keyed<ResourceRow>[];
  devices: Keyed<DeviceRow>[];
  meta: Keyed<Pair>[];
  attributes: Keyed<Pair>[];
  mesosResources: string;
  mesosAttributes: string;
  /** Names to take away, where many nodes are edited and their rows are not listed. */
  removed: Record<"resources" | "meta" | "attributes", string[]>;
}

export function draftOf(form: Schemas["NodeForm"]): Draft {
  const devices = (form.devices ?? []).map(({ name, ...rest }) => {
    const count = String(rest.count ?? (rest.ids?.length || 1));
    return keyed({ name, count, memory: String(rest.memory ?? ""), rest });
  });
  return {
    datacenter: form.datacenter ?? "",
    pool: form.pool ?? "",
    nodeClass: form.node_class ?? "",
    resources: rowsOf(form.resources ?? {}),
    devices,
    meta: pairsOf(form.meta ?? {}).map(keyed),
    attributes: pairsOf(form.attributes ?? {}).map(keyed),
    mesosResources: "",
    mesosAttributes: "",
    removed: { resources: [], meta: [], attributes: [] },
  };
}

function deviceOf({ name, count, memory, rest }: DeviceRow): Schemas["DeviceGroupInput"] {
  const ids = rest.ids?.slice(0, Number(count));
  return { ...rest, name: name.trim(), count: Number(count), ids, memory: memory.trim() || null };
}

const ifChanged = <Value>(before: Value, after: Value) => (same(before, after) ? undefined : after);

function patch<Value>(before: Record<string, Value>, after: Record<string, Value>, gone: string[]) {
  return {
    ...Object.fromEntries(gone.map((name) => [name, null])),
    ...patchBetween(before, after),
  };
}

function changeOf(base: Draft, draft: Draft) {
  const { removed } = draft;
  return {
    form: {
      datacenter: ifChanged(base.datacenter, draft.datacenter.trim()),
      pool: ifChanged(base.pool, draft.pool.trim()),
      node_class: ifChanged(base.nodeClass, draft.nodeClass.trim()),
      devices: ifChanged(base.devices.map(deviceOf), draft.devices.map(deviceOf)),
      mesos_resources: draft.mesosResources.trim(),
      mesos_attributes: draft.mesosAttributes.trim(),
    },
    resources: patch(
      declarationsOf(base.resources),
      declarationsOf(draft.resources),
      removed.resources,
    ),
    meta: patch(entriesOf(base.meta), entriesOf(draft.meta), removed.meta),
    attributes: patch(entriesOf(base.attributes), entriesOf(draft.attributes), removed.attributes),
  };
}

/** Only what was changed is sent, so that it can be laid over someone else's edit. */
export function changeBetween(base: Draft, draft: Draft): Schemas["NodeChange"] | undefined {
  return ifChanged(changeOf(base, base), changeOf(base, draft));
}

/** A mistake that the request could not carry to the server. */
export function mistakeIn({ resources, devices, meta, attributes }: Draft): string | undefined {
  const uncounted = devices.find(({ count }) => !/^\d+$/.test(count.trim()));
  if (uncounted) return `The count of "${uncounted.name}" must be a whole number.`;
  return mistakeInResources(resources) ?? repetitionIn(meta, attributes);
}
