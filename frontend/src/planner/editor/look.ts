/** The editor's appearance. Its colours are the app's tokens, so it follows the theme. */

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { styleNonce } from "../../theme/nonce";

const highlights = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName, tags.function(tags.variableName)], color: "var(--accent)" },
  { tag: [tags.string, tags.labelName], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.special(tags.brace)], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const floating = { background: "var(--surface)", color: "var(--text)" };

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--mantine-font-family-monospace)",
    fontVariantLigatures: "none",
    lineHeight: "1.6",
  },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 6px 0 12px" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
  ".cm-tooltip": { ...floating, border: "none", borderRadius: "6px", boxShadow: "var(--shadow)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "inherit", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px", borderRadius: "4px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    ...floating,
    background: "var(--accent-soft)",
  },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "650" },
  ".cm-diagnostic-error": { borderLeftColor: "var(--bad)" },
  // The stock underline is a data: image, which the content security policy forbids.
  ".cm-lintRange-error": {
    backgroundImage: "none",
    backgroundColor: "var(--bad-soft)",
    textDecoration: "underline wavy var(--bad)",
  },
  ".cm-panels": floating,
  ".cm-panels.cm-panels-bottom": { borderTop: "1px solid var(--line)" },
  ".cm-textfield, .cm-button": { ...floating, border: "1px solid var(--line-strong)" },
  ".cm-searchMatch": { backgroundColor: "var(--warn-soft)", outline: "1px solid var(--warn)" },
});

export const look = [theme, syntaxHighlighting(highlights), EditorView.cspNonce.of(styleNonce)];
