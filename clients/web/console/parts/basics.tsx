// The small pieces that every view is made of.
import { Code, Verdict as Word, VersionSource, type Cause, type ConnectError, type ReadReport } from "@berthproject/client";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { number, parseRef, sentence } from "../format";
import type { Query } from "../query";
import { askAgain, askForToken } from "../session";

type Children = { children?: ComponentChildren };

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

export function Select(props: { label: string; value: string; options: (readonly [value: string, text: string])[]; onChange: (value: string) => void }) {
  return (
    <label class="field inline">
      <span>{props.label}</span>
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.options.map(([value, text]) => <option value={value}>{text}</option>)}
      </select>
    </label>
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

/** The answer in a sentence. */
export const Banner = ({ tone, title, children }: Children & { tone: Tone; title: string }) => (
  <section class={`verdict ${tone}`} role="status">
    <Icon name={tone} />
    <div><h2>{title}</h2>{children}</div>
  </section>
);

/** An answer that the server has judged. */
export type Judged = { verdict: Word; causes: Cause[] };

const causesOf = ({ causes }: Judged, verdict: Word) => causes.filter((cause) => cause.verdict === verdict);

/** What makes a verdict no, as a sentence. It is empty for any other. */
export const failuresOf = (judged: Judged) =>
  judged.verdict === Word.NO ? `${sentence(causesOf(judged, Word.NO).map(({ message }) => message).join(", "))}.` : "";

/** A banner in the tone of the server's verdict, with whatever was not judged. */
export const Verdict = ({ of, title, children }: Children & { of: Judged; title: string }) => (
  <Banner tone={of.verdict === Word.YES ? "good" : of.verdict === Word.NO ? "bad" : "warn"} title={of.verdict === Word.UNKNOWN ? `Unknown: ${title}` : title}>
    {children}
    {causesOf(of, Word.UNKNOWN).map(({ message }) => <p>Not modelled: {message}.</p>)}
  </Banner>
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

/** Shows a question's answer, or that it is on its way, or why there is none. */
export function Answer<T>({ to, children }: { to: Query<T>; children: (data: T) => ComponentChildren }) {
  if (to.error) return <Failure error={to.error} />;
  if (!to.data) return <div class="loading" role="progressbar" aria-label="Loading" aria-busy="true"><i /><i /><i /></div>;
  return <div class="stack" aria-busy={to.busy}>{children(to.data)}</div>;
}

const failures: Partial<Record<Code, string>> = {
  [Code.InvalidArgument]: "That cannot be asked",
  [Code.NotFound]: "Not in the inventory",
  [Code.OutOfRange]: "That revision is not available",
  [Code.PermissionDenied]: "This token may not ask that",
  [Code.ResourceExhausted]: "That is over a limit",
  [Code.Unavailable]: "The server is not ready",
};

/** The same question would fail in the same way. */
const lasting = [Code.InvalidArgument, Code.NotFound, Code.OutOfRange, Code.PermissionDenied];

function Failure({ error }: { error: ConnectError }) {
  const unreachable = error.cause instanceof TypeError && /fetch|network|load/i.test(error.rawMessage);
  return (
    <div class="failure" role="alert">
      <Icon name="bad" />
      <div>
        <h2>{unreachable ? "The server cannot be reached" : (failures[error.code] ?? "There is no answer")}</h2>
        <p>{unreachable ? "The console will ask again when it is back." : error.rawMessage}</p>
        {error.code === Code.PermissionDenied && <Button onClick={askForToken}>Use another token</Button>}
        {!lasting.includes(error.code) && <Button onClick={askAgain}>Try again</Button>}
      </div>
    </div>
  );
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

/** What qualifies an answer: warnings first, and then notes. */
export function Caveats({ report, warnings = [], notes = [] }: { report?: ReadReport; warnings?: string[]; notes?: string[] }) {
  const stale = report?.mirror?.stale ? ["The copy of the cluster is stale: it may have changed since."] : [];
  const version = report?.kubernetesVersion && report.versionSource !== VersionSource.DEFAULT ? [`As Kubernetes ${report.kubernetesVersion}.`] : [];
  const all = [
    ...[...new Set([...stale, ...(report?.warnings ?? []), ...warnings])].map((text) => ["warn", text] as const),
    ...[...notes, ...version].map((text) => ["info", text] as const),
  ];
  if (all.length === 0) return null;
  return (
    <div class="caveats">
      <Few of={all} first={5}>{(shown) => shown.map(([tone, text]) => <p><span class={`tone ${tone}`}><Icon name={tone} /></span><Prose text={text} /></p>)}</Few>
    </div>
  );
}
