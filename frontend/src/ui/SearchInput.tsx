import { Kbd, TextInput, type TextInputProps } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useRef } from "react";

interface Props extends Omit<TextInputProps, "onChange" | "label"> {
  label: string;
  value: string;
  onChange(value: string): void;
}

/** A page's search box. The slash key goes to it. */
export function SearchInput({ label, value, onChange, ...rest }: Props) {
  const input = useRef<HTMLInputElement>(null);
  useHotkeys([["/", () => input.current?.focus(), { usePhysicalKeys: false }]]);
  return (
    <TextInput
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
      leftSection={<Search size={14} />}
      rightSection={value ? undefined : <Kbd size="xs">/</Kbd>}
      rightSectionPointerEvents="none"
      flex="1 1 220px"
      maw={{ sm: 380 }}
      {...rest}
    />
  );
}
