// The small pieces that every view is made of.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { number, parseRef, sentence } from "../format";

export type Children = { children?: ComponentChildren };

/** How an answer bodes. Each tone has a shape as well as a colour. */
export type Tone = "good" | "warn" | "bad" | "info";

const circle = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";
const icons = {
  good: `${circle}M5.4 8.2l1.8 1.8 3.4-3.8`,
  warn: "M8 2 14.5 13.5h-13ZM8 6.5v3M8 11.5v.01",
  bad: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4ZM6 6l4 4M10 6l-4 4",
  info: `${circle}M8 7.5V11M8 5.2v.01`,
  clock: `${circle}M8 4.75V8l2.25 1.5`,
  theme: `${circle}M8 2v12M10 2.5v11M12 3.5v9`,
  close: "M4 4l8 8M12 4l-8 8",
  arrow: "M3 8h10M9 4l4 4-4 4",
};

export const Icon = ({ name }: { name: keyof typeof icons }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d={icons[name]} /></svg>
);

export function Button(props: Children & { primary?: boolean; quiet?: boolean; submit?: boolean; label?: string; onClick?: () => void }) {
  const look = props.primary ? "primary" : props.quiet ? "quiet" : "";
  return (
    <button class={`button ${look}`} type={props.submit ? "submit" : "button"} aria-label={props.label} title={props.label} onClick={props.onClick}>
      {props.children}
    </button>
  );
}

export const Heading = ({ title, lead, children }: Children & { title: string; lead: string }) => (
  <div class="heading">
    <div><h1>{title}</h1><p class="muted">{lead}</p></div>
    <div class="row">{children}</div>
  </div>
);

export const Panel = ({ title, hint, tools, children }: Children & { title: string; hint?: string; tools?: ComponentChildren }) => (
  <section class="panel" aria-label={title}>
    <header>
      <div><h2>{title}</h2>{hint && <p class="muted">{hint}</p>}</div>
      {tools && <div class="row">{tools}</div>}
    </header>
    {children}
  </section>
);

/** Scrolls to what has just been opened, which in a narrow window is below what opened it. */
export function Revealed({ children }: Children) {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { top } = box.current!.getBoundingClientRect();
    if (top < 0 || top > innerHeight - 100) box.current!.scrollIntoView();
  }, []);
  return <div ref={box} class="revealed">{children}</div>;
}

/** A remark of the server's, in which backticks enclose a command. */
export const Prose = ({ text }: { text: string }) => (
  <span>{sentence(text).split(/`([^`]+)`/).map((part, i) => (i % 2 ? <code>{part}</code> : part))}</span>
);

export const Figure = ({ label, value, tone, children }: Children & { label: string; value: string; tone?: Tone }) => (
  <div class="figure" role="group" aria-label={label}>
    <span class="muted">{label}</span>
    <strong class={tone && `tone ${tone}`}>{value}{tone && <Icon name={tone} />}</strong>
    {children}
  </div>
);

export const Empty = ({ title, children }: Children & { title: string }) => (
  <div class="empty"><h2>{title}</h2>{children && <p class="muted">{children}</p>}</div>
);

/** An object, given as "Kind/namespace/name", with its name foremost. */
export function Name({ of }: { of: string }) {
  const { kind, namespace, name } = parseRef(of);
  return <span class="name"><strong>{name}</strong> <span class="muted">{kind}{namespace && ` in ${namespace}`}</span></span>;
}

/** Shows the first few of a list, and more on request. */
export function Few<T>({ of, first, children }: { of: T[]; first: number; children: (shown: T[]) => ComponentChildren }) {
  const [shown, setShown] = useState(first);
  const next = Math.min(of.length - shown, 100);
  return (
    <>
      {children(of.slice(0, shown))}
      {next > 0 && (
        <div class="more">
          <Button quiet onClick={() => setShown(shown + next)}>Show {next} more{of.length - shown > next && ` of ${number(of.length - shown)}`}</Button>
        </div>
      )}
    </>
  );
}

/** The first few rows of a table. A column whose head begins with "#" has numbers. */
export function Table<T>({ of, first, head, children }: { of: T[]; first: number; head: string[]; children: (item: T, i: number) => ComponentChildren[] }) {
  const look = (column: number) => (head[column]?.startsWith("#") ? "number" : "");
  return (
    <Few of={of} first={first}>
      {(shown) => (
        <table>
          <thead><tr>{head.map((text, column) => <th class={look(column)}>{text.replace(/^#/, "")}</th>)}</tr></thead>
          <tbody>{shown.map((item, i) => <tr>{children(item, i).map((cell, column) => <td class={look(column)}>{cell}</td>)}</tr>)}</tbody>
        </table>
      )}
    </Few>
  );
}

const TAIL = 12;

/** A name on one line. Generated names differ towards their ends, so one that does not fit loses its middle. */
export const Clipped = ({ name, short = name }: { name: string; short?: string }) =>
  name.length <= TAIL + 4 ? <span class="clip" title={name}>{name}</span> : (
    <span class="clipped" title={name} role="img" aria-label={name}><span class="clip">{short.slice(0, -TAIL)}</span><span>{short.slice(-TAIL)}</span></span>
  );
