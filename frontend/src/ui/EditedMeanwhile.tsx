import { Button } from "@mantine/core";
import type { ReactNode } from "react";
import { Callout } from "./Callout";

interface Props {
  what: string;
  /** What accepting does, as the words of its button. */
  accept: string;
  onAccept(): void;
  /** What the other person changed. */
  children: ReactNode;
}

/** Stands between a form and its Save button until the user has seen someone else's change. */
export function EditedMeanwhile({ what, accept, onAccept, children }: Props) {
  return (
    <Callout tone="warn" title={`${what} changed while you were editing`}>
      {children}
      <Button variant="default" mt={8} display="block" onClick={onAccept}>
        {accept}
      </Button>
    </Callout>
  );
}
