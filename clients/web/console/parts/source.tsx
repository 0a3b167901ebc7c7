import { useLayoutEffect, useRef } from "preact/hooks";

import type { Span } from "../manifest";

const MOST_LINES = 2000;
const LINES_ABOVE = 10;

/** A manifest with some spans marked, scrolled to the first. */
export function Source({ text, marks, look }: { text: string; marks: Span[]; look: "conflict" | "changed" }) {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    const first = box.current!.querySelector<HTMLElement>(".marked");
    box.current!.scrollTop = first ? first.offsetTop - LINES_ABOVE * first.offsetHeight : 0;
  }, [text, String(marks)]);

  let next = 0;
  const lines = text.trimEnd().split("\n").map((line, i) => {
    const start = next;
    next += line.length + 1;
    // Leading space is not marked, so a span that ends with a line break stops there.
    const from = start + line.length - line.trimStart().length;
    const spans = marks.filter(([a, b]) => a < next - 1 && b > from);
    return { line, number: i + 1, marked: spans.length > 0, from: Math.max(from, Math.min(...spans.map(([a]) => a))) - start, to: Math.max(...spans.map(([, b]) => b)) - start };
  });
  const top = lines.length > MOST_LINES ? Math.max(0, lines.findIndex((line) => line.marked) - MOST_LINES / 2) : 0;

  return (
    <pre ref={box} class={`source ${look}`} tabIndex={0} aria-label="YAML">
      {lines.slice(top, top + MOST_LINES).map(({ line, number, marked, from, to }) => (
        <div class={marked ? "marked" : ""} data-line={number}>
          {marked ? <>{line.slice(0, from)}<mark>{line.slice(from, to)}</mark>{line.slice(to)}</> : <Plain line={line} />}
        </div>
      ))}
      {top + MOST_LINES < lines.length && <div class="muted">and {lines.length - top - MOST_LINES} more lines</div>}
    </pre>
  );
}

/** Sets keys and comments back, so that values stand out. */
function Plain({ line }: { line: string }) {
  const quiet = /^\s*#.*|^[\s-]*"?[\w./-]+"?:(?=\s|$)/.exec(line)?.[0] ?? "";
  return <><span class="muted">{quiet}</span>{line.slice(quiet.length) || "\n"}</>;
}
