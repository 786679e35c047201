import { api, type Schemas } from "../../api/client";
import { Hint } from "../../ui/Page";
import type { Path } from "../hcl/outline";
import { AttributeChoice, AttributeField, Section } from "./fields";
import styles from "./form.module.css";

/** One field for each resource that the cluster or one of its nodes declares. */
export function CustomResources({ resources }: { resources: Path }) {
  const items = api.useQuery("get", "/api/resources").data?.items ?? [];
  const offered = items.filter(({ type }) => type !== "device");
  if (offered.length === 0) return null;
  return (
    <Section title="This cluster's resources">
      {offered.map((resource) => (
        <Offer key={resource.name} path={resources} resource={resource} />
      ))}
    </Section>
  );
}

function Offer({ path, resource }: { path: Path; resource: Schemas["ResourceSummary"] }) {
  const { name, type, options, free, total } = resource;
  const at = { path, name, "aria-label": name };
  const choices = { "": "none", ...Object.fromEntries(options.map((each) => [each, each])) };
  return (
    <div className={styles.offer}>
      <span>
        {name} {type !== "enum" && <Hint>{`${free} free of ${total}`}</Hint>}
      </span>
      {type === "enum" ? (
        <AttributeChoice {...at} choices={choices} />
      ) : (
        <AttributeField {...at} placeholder="none" />
      )}
    </div>
  );
}
