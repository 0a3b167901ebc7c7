// An answer, its verdict and its caveats, or the lack of one.
import { Code, Verdict as Word, VersionSource, type Cause, type ConnectError, type ReadReport } from "@berthproject/client";
import { createContext, type ComponentChildren } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";

import { sentence } from "../format";
import type { Query } from "../query";
import { askAgain, askForToken } from "../session";
import { Button, Few, Icon, Prose, type Children, type Tone } from "./basics";

/** Set below a warning that the question may not be what was meant, to what that warning lists. */
export const Doubts = createContext<string[] | undefined>(undefined);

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

/** What was not judged. */
export const Doubted = ({ of }: { of: Judged }) => <>{causesOf(of, Word.UNKNOWN).map(({ message }) => <p class="muted">Not modelled: {message}.</p>)}</>;

/** A banner in the tone of the server's verdict. */
export function Verdict({ of, title, children }: Children & { of: Judged; title: string }) {
  const yes = useContext(Doubts) ? "info" : "good";
  return (
    <Banner tone={of.verdict === Word.YES ? yes : of.verdict === Word.NO ? "bad" : "warn"} title={of.verdict === Word.UNKNOWN ? `Unknown: ${title}` : title}>
      <Doubted of={of} />
      {children}
    </Banner>
  );
}

/** Shows a question's answer, or that it is on its way, or why there is none and some advice. */
export function Answer<T>({ to, advice, children }: { to: Query<T>; advice?: ComponentChildren; children: (data: T) => ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  // The control that changed the question may be far from the verdict. A refresh moves nothing.
  useEffect(() => {
    if (!to.busy) box.current?.querySelector(":scope > :is(.verdict, .failure)")?.scrollIntoView({ block: "nearest" });
  }, [to.busy]);
  if (to.error) return <Failure error={to.error}>{advice}</Failure>;
  if (!to.data) return <div class="loading" role="progressbar" aria-label="Loading" aria-busy="true"><i /><i /><i /></div>;
  return <div ref={box} class="stack" aria-busy={to.busy}>{children(to.data)}</div>;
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

/** Its children are advice on what to ask instead. */
export function Failure({ error, children }: Children & { error: ConnectError }) {
  const unreachable = error.cause instanceof TypeError && /fetch|network|load/i.test(error.rawMessage);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (box.current!.matches("main > *")) box.current!.scrollIntoView({ block: "nearest" });
  }, [error.rawMessage]);
  return (
    <div ref={box} class="failure" role="alert">
      <Icon name="bad" />
      <div>
        <h2>{unreachable ? "The server cannot be reached" : (failures[error.code] ?? "There is no answer")}</h2>
        <p>{unreachable ? "The console will ask again when it is back." : error.rawMessage}</p>
        {error.code === Code.PermissionDenied && <Button onClick={askForToken}>Use another token</Button>}
        {lasting.includes(error.code) ? children : <Button onClick={askAgain}>Try again</Button>}
      </div>
    </div>
  );
}

/** What qualifies an answer: warnings first, and then notes. */
export function Caveats({ report, warnings = [], notes = [] }: { report?: ReadReport; warnings?: string[]; notes?: string[] }) {
  const shown = useContext(Doubts) ?? [];
  const stale = report?.mirror?.stale || report?.replica?.stale ? ["The copy of the cluster is stale: it may have changed since."] : [];
  const version = report?.kubernetesVersion && report.versionSource !== VersionSource.DEFAULT ? [`As Kubernetes ${report.kubernetesVersion}.`] : [];
  const all = [
    ...[...new Set([...stale, ...(report?.warnings ?? []), ...warnings])].filter((text) => !shown.includes(text)).map((text) => ["warn", text] as const),
    ...[...notes, ...version].map((text) => ["info", text] as const),
  ];
  if (all.length === 0) return null;
  return (
    <div class="caveats">
      <Few of={all} first={5}>{(few) => few.map(([tone, text]) => <p><span class={`tone ${tone}`}><Icon name={tone} /></span><Prose text={text} /></p>)}</Few>
    </div>
  );
}
