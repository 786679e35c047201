import { TextInput, type TextInputProps } from "@mantine/core";

interface Props extends Omit<TextInputProps, "onChange"> {
  value: string;
  onChange(value: string): void;
}

/** A text field for names and figures, which gives its text rather than an event. */
export function Field({ onChange, ...rest }: Props) {
  return (
    <TextInput
      spellCheck={false}
      autoCapitalize="none"
      autoComplete="off"
      withAsterisk={false}
      onChange={(event) => onChange(event.currentTarget.value)}
      {...rest}
    />
  );
}

/** A field in a row, which has a small word inside it in place of a label above. */
export function InlineField({ name, ...rest }: Props & { name: string }) {
  return (
    <Field
      aria-label={name}
      flex="1 1 130px"
      leftSection={name}
      leftSectionWidth={name.length * 6.5 + 18}
      leftSectionPointerEvents="none"
      leftSectionProps={{ "aria-hidden": true, style: { fontSize: 11.5 } }}
      {...rest}
    />
  );
}
