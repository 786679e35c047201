import { EditableList, type Keyed } from "./EditableList";
import { Field } from "./Field";
import type { Pair } from "./pairs";

interface Props {
  noun: string;
  rows: readonly Keyed<Pair>[];
  onChange(rows: Keyed<Pair>[]): void;
}

export function PairList(props: Props) {
  return (
    <EditableList<Pair> {...props} blank={{ name: "", value: "" }} nameOf={({ name }) => name}>
      {({ name, value }, change) => (
        <>
          <Field
            aria-label="Key"
            placeholder="key"
            flex="1 1 90px"
            value={name}
            onChange={(text) => change({ name: text })}
          />
          <Field
            aria-label="Value"
            placeholder="value"
            flex="1 1 90px"
            value={value}
            onChange={(text) => change({ value: text })}
          />
        </>
      )}
    </EditableList>
  );
}
