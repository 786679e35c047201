import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  insertBracket,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, type Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { hcl } from "codemirror-lang-hcl";
import {
  type Ref,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
} from "react";
import type { Schemas } from "../../api/client";
import { complete, type Vocabulary } from "./completion";
import { look } from "./look";

export interface EditorHandle {
  goTo(place: Schemas["Place"]): void;
}

interface Props {
  label: string;
  value: string;
  /** Shown while it is empty. */
  hint?: string;
  /** Without it, the text can only be read. */
  onChange?(value: string): void;
  /** Undefined while they belong to an earlier text: the marks then move with the typing. */
  problems?: readonly Schemas["Problem"][];
  vocabulary?: Vocabulary;
  ref?: Ref<EditorHandle>;
}

const FROM_OUTSIDE = Annotation.define<true>();

/** Left to itself, Chromium types over a selection with inline styles, which the page forbids. */
const typingOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    const { state } = editor;
    if (inputType !== "insertText" || !data || state.readOnly || state.selection.main.empty) return;
    const typed = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    editor.dispatch(insertBracket(state, data) ?? typed());
    return true;
  },
});

export function HclEditor({ label, hint = "", value, onChange, problems, vocabulary, ref }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const latest = useEffectEvent(() => ({ value, onChange, vocabulary }));

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest().value,
      extensions: [
        [hcl(), look, lineNumbers(), highlightActiveLineGutter(), highlightSpecialChars()],
        [history(), indentOnInput(), bracketMatching(), closeBrackets(), typingOver],
        placeholder(hint),
        autocompletion({
          icons: false,
          override: [(context) => complete(context, latest().vocabulary ?? { resources: [] })],
        }),
        keymap.of([
          ...closeBracketsKeymap,
          ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), // That applies the plan.

          ...searchKeymap,
          ...historyKeymap,
          ...(latest().onChange ? [{ key: "Tab", run: acceptCompletion }, indentWithTab] : []),
        ]),
        EditorState.readOnly.of(!latest().onChange),
        EditorView.contentAttributes.of({
          "aria-label": label,
          "aria-description": "Press Escape and then Tab to leave the editor.",
          tabindex: "0",
          "data-mantine-stop-propagation": "true", // Escape must not close a dialog around it.
        }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          const isEcho = transactions.some((each) => each.annotation(FROM_OUTSIDE));
          if (docChanged && !isEcho) latest().onChange?.(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, hint]);

  // A change made elsewhere, as by the form, goes into the history, so it can be undone here.
  useLayoutEffect(() => {
    const shown = view.current?.state.doc.toString() ?? value;
    if (shown === value) return;
    view.current?.dispatch({
      changes: difference(shown, value),
      annotations: FROM_OUTSIDE.of(true),
    });
  }, [value]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || !problems) return;
    const marks = problems.map((problem) => markOf(editor.state.doc, problem));
    editor.dispatch(setDiagnostics(editor.state, marks));
  }, [problems]);

  useImperativeHandle(ref, () => ({
    goTo(place) {
      const editor = view.current;
      if (!editor) return;
      const anchor = offsetOf(editor.state.doc, place);
      editor.focus();
      editor.dispatch({
        selection: { anchor },
        effects: EditorView.scrollIntoView(anchor, { y: "center" }),
      });
    },
  }));

  return <div ref={parent} style={{ height: "100%", minHeight: 0 }} />;
}

/** The one replacement, as short as can be, that turns a text into another. */
function difference(old: string, next: string) {
  const most = Math.min(old.length, next.length);
  let from = 0;
  let kept = 0;
  while (from < most && old[from] === next[from]) from++;
  while (kept < most - from && old.at(-1 - kept) === next.at(-1 - kept)) kept++;
  return { from, to: old.length - kept, insert: next.slice(from, next.length - kept) };
}

/** The server counts columns in characters, and the editor in UTF-16 units. */
function offsetOf(doc: Text, { line, column }: Schemas["Place"]): number {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return from + [...text].slice(0, Math.max(column - 1, 0)).join("").length;
}

function markOf(doc: Text, { message, place }: Schemas["Problem"]): Diagnostic {
  const from = offsetOf(doc, place);
  const token = doc.sliceString(from, doc.lineAt(from).to).match(/^("[^"]*"|[\w.-]+|.)/)?.[0];
  return { from, to: from + (token?.length ?? 0), severity: "error", message };
}
