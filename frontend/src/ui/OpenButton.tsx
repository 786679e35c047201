import { Button, type ButtonProps, FileButton } from "@mantine/core";
import { Upload } from "lucide-react";
import { useRef } from "react";

interface Props extends ButtonProps {
  multiple?: boolean;
  onOpen(files: File[]): void;
}

/** Asks for files. The same file can be chosen again, as after it was mended. */
export function OpenButton({ multiple, onOpen, ...rest }: Props) {
  const reset = useRef<() => void>(null);
  function onChange(chosen: File | File[] | null) {
    if (chosen) onOpen([chosen].flat());
    reset.current?.();
  }
  return (
    <FileButton multiple={multiple} resetRef={reset} onChange={onChange}>
      {(props) => (
        <Button variant="default" leftSection={<Upload size={13} />} {...rest} {...props} />
      )}
    </FileButton>
  );
}
