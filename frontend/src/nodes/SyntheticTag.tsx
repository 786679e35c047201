import { FlaskConical } from "lucide-react";
import { Tag } from "../ui/Tag";

export function SyntheticTag() {
  return (
    <Tag icon={FlaskConical} title="Simulated nodes measure nothing, so their use is made up.">
      Usage is synthetic
    </Tag>
  );
}
