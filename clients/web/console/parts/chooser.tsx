// The frame of the views that are about a workload or a manifest.
import { Code, type ReadReport } from "@berthproject/client";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import { parseRef, refText, some } from "../format";
import { withoutNamespace, type Pasted } from "../manifest";
import { findWorkload, near, useWorkloads } from "../names";
import { useQuery, type Asking, type Query } from "../query";
import { go, linkTo, linkWith, parameter, route } from "../route";
import { isDenied } from "../session";
import { currentSubject, MANIFEST, parametersOf, subjectParameters, type Subject } from "../subject";
import { Answer, Doubts, Failure } from "./answer";
import { Button, Empty, Few, Heading, Icon, Name, Panel } from "./basics";
import { Editor, unsentBeside } from "./editor";
import { DidYouMean, onSubmit, Suggest } from "./forms";

interface Props<T> {
  title: string;
  lead: string;
  tools?: ComponentChildren;
  /** It takes a whole release, and no object of the inventory. */
  release?: boolean;
  /** What else to offer while there is no subject. */
  suggestions?: ComponentChildren;
  /** What is taken as given, to show above the answer. */
  given?: ComponentChildren;
  /** What the question depends on, besides its subject. */
  options?: unknown[];
  ask: (subject: Subject, asking: Asking) => Promise<T>;
  children: (answer: T, subject: Subject) => ComponentChildren;
}

/** The failures that an edit to a manifest may mend. */
const mendable = [Code.InvalidArgument, Code.NotFound, Code.PermissionDenied, Code.ResourceExhausted];

export function Chooser<T extends { revision: bigint; report?: ReadReport }>({ title, lead, tools, release, suggestions, given, options = [], ask, children }: Props<T>) {
  const { view } = route.value;
  const typed = release && parameter("object") ? undefined : currentSubject();
  const pasted = typed?.text === undefined ? undefined : typed;
  const key = JSON.stringify(subjectParameters());
  const workloads = useWorkloads();
  const names = workloads.data?.names ?? [];

  const query = useQuery([key, ...options], typed && (async (asking) => {
    const subject = typed.object === undefined ? typed : { object: await findWorkload(typed.object, asking) };
    const answer = await ask(subject, asking);
    return { revision: answer.revision, key, subject, answer };
  }));
  const data = query.data?.key === key ? query.data : undefined;

  // The editor stays open from when a manifest is sent until it has an answer.
  const [openBeside, setOpenBeside] = useState(unsentBeside);
  const [sent, setSent] = useState(false);
  useLayoutEffect(() => {
    if (data || !pasted) setSent(false);
  }, [data, sent]);
  const refused = pasted && query.error && mendable.includes(query.error.code);
  const editing = !typed || sent || refused || openBeside === key;
  const send = (manifest: Pasted, shared: boolean) => {
    go(linkWith(parametersOf(manifest, shared)));
    setOpenBeside(undefined);
    setSent(true);
  };
  const choose = (object?: string) => go(linkTo(view, { object }));

  const noun = release ? "release" : "manifest";
  return (
    <>
      <Heading title={title} lead={lead}>
        {tools}
        {!release && (
          <form class="row" onSubmit={onSubmit(({ object }) => choose(object))}>
            <Suggest label="Workload" name="object" wide required among={names} placeholder="name, or namespace/name" value={typed?.object} />
            <Button submit>Ask</Button>
          </form>
        )}
        {typed && !refused && <Button onClick={() => setOpenBeside(editing ? undefined : key)}>{pasted ? `Edit the ${noun}` : `Paste a ${noun}`}</Button>}
      </Heading>
      {given}
      {query.error && <Failure error={query.error}>{typed?.object && <DidYouMean names={mendable.includes(query.error.code) ? near(typed.object, names) : []} onChoose={choose} />}</Failure>}
      <div class={typed || release ? "stack" : "columns"}>
        {editing && <Editor title={`Paste a ${noun}`} current={pasted} beside={key} onSend={send} />}
        {!typed ? !release && <div class="stack">{suggestions}<Inventory workloads={workloads} /></div> : !query.error && (
          <Answer key={key} to={{ data, busy: query.busy }}>
            {({ answer, subject }) => pasted ? <AsRead pasted={pasted} report={answer.report} names={names}>{children(answer, subject)}</AsRead> : children(answer, subject)}
          </Answer>
        )}
      </div>
    </>
  );
}

const Inventory = ({ workloads }: { workloads: Query<{ names: string[] }> }) => (
  <Panel title="In the inventory">
    {isDenied(workloads.error) ? <p class="muted">This token may not list workloads. Type the namespace and name of one above.</p> : (
      <Answer to={workloads}>
        {({ names }) => names.length === 0 ? <Empty title="No workloads">There is no Deployment, StatefulSet, DaemonSet or Job.</Empty> : (
          <div><Few of={names} first={8}>{(shown) => shown.map((object) => <a class="item" href={linkTo(route.value.view, { object })}><Name of={object} /></a>)}</Few></div>
        )}
      </Answer>
    )}
  </Panel>
);

/** Says how a manifest was taken, before the answer about it. A yes is no good news if that is not what was meant. */
function AsRead({ pasted: { text, namespace }, report, names, children }: { pasted: Pasted; report?: ReadReport; names: string[]; children: ComponentChildren }) {
  const homeless = useMemo(() => withoutNamespace(text), [text]);
  const namesakes = useMemo(() => {
    const strangers = new Set(homeless.filter((ref) => !names.includes(refText({ ...ref, namespace }))).map(refText));
    return names.map(parseRef).filter((ref) => strangers.has(refText({ ...ref, namespace: "" }))).slice(0, 3);
  }, [homeless, namespace, names]);
  const warnings = report?.warnings.filter((warning) => warning.startsWith(MANIFEST)) ?? [];
  const doubtful = warnings.length + namesakes.length > 0;
  return (
    <Doubts.Provider value={doubtful ? warnings : undefined}>
      {doubtful && (
        <div class="failure warn" role="alert">
          <Icon name="warn" />
          <div>
            <h2>The answer below may not be about what you meant</h2>
            <Few of={warnings} first={3}>{(shown) => shown.map((warning) => <p>{warning}</p>)}</Few>
            {namesakes.map((ref) => (
              <p>{ref.kind} {ref.name} would be new in {namespace}, and {ref.namespace} has one of that name. <a href={linkWith({ namespace: ref.namespace, try: undefined })}>Ask in {ref.namespace}</a></p>
            ))}
          </div>
        </div>
      )}
      {homeless.length > 0 && (
        <p class="muted">
          In namespace <strong>{namespace}</strong>, as the manifest names none for {some(homeless.map(({ kind, name }) => `${kind} ${name}`))}. To choose another, edit it.
        </p>
      )}
      {children}
    </Doubts.Provider>
  );
}
