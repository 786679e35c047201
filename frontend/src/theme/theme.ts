import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const SANS = '"Inter Variable", system-ui, sans-serif';

const dense = { defaultProps: { size: "xs" } };
const denseControls = [
  "Autocomplete",
  "Button",
  "Checkbox",
  "MultiSelect",
  "NativeSelect",
  "NumberInput",
  "PasswordInput",
  "SegmentedControl",
  "Select",
  "Switch",
  "TagsInput",
  "Textarea",
  "TextInput",
];

export const theme = createTheme({
  fontFamily: SANS,
  fontFamilyMonospace: '"JetBrains Mono Variable", ui-monospace, monospace',
  fontSizes: { xs: "0.78rem", sm: "0.83rem", md: "0.9rem", lg: "1rem", xl: "1.2rem" },
  headings: { fontWeight: "600" },
  defaultRadius: 6,
  cursorType: "pointer",
  respectReducedMotion: true,
  primaryColor: "blue",
  primaryShade: 7,
  // biome-ignore format: a scale reads best as one row
  colors: {
    blue: ["#e7effd", "#cfdffb", "#abcbff", "#80b0ff", "#6ba1f5", "#4f84e0", "#2f6fdd", "#1d5fd1", "#1a52b6", "#173d8f"],
    red: ["#fde9ea", "#fbd0d3", "#ffadb2", "#ff8d94", "#f56c75", "#e84f5a", "#d63743", "#c42a35", "#a9212b", "#871920"],
    dark: ["#e6e9ef", "#c0c6d1", "#98a1b1", "#7f8898", "#333a47", "#272c36", "#1d2129", "#15181e", "#111318", "#0e1014"],
  },
  components: {
    ...Object.fromEntries(denseControls.map((name) => [name, dense])),
    ActionIcon: { defaultProps: { variant: "subtle", color: "gray" } },
    Modal: {
      defaultProps: {
        closeButtonProps: { "aria-label": "Close" },
        overlayProps: { backgroundOpacity: 0.45 },
        transitionProps: { duration: 0 },
      },
    },
    Table: { defaultProps: { borderColor: "var(--line)", horizontalSpacing: "sm", fz: "sm" } },
    Tooltip: { defaultProps: { openDelay: 300, fz: "xs", multiline: true, maw: 320 } },
  },
});

const fromTokens = {
  "--mantine-color-body": "var(--surface)",
  "--mantine-color-text": "var(--text)",
  "--mantine-color-dimmed": "var(--muted)",
  "--mantine-color-placeholder": "var(--muted)",
  "--mantine-color-anchor": "var(--accent)",
  "--mantine-color-error": "var(--bad)",
};

/** Makes the component kit draw from `tokens.css`. */
export const kitVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: fromTokens,
  dark: fromTokens,
});
