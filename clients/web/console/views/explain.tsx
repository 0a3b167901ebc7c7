import { CauseKind, CostClass, EditKind, MoreNodes, Outcome, Verdict as Word, type ExplainResponse, type Fix } from "@berthproject/client";

import { count, number, parseRef, sentence, some } from "../format";
import { locate, pathSteps } from "../manifest";
import { Answer, Banner, Caveats, Verdict } from "../parts/answer";
import { Name, Panel, Prose, Table } from "../parts/basics";
import { ObjectDiff, timeOf } from "../parts/changes";
import { Funnel, Scores } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { commandLine, Fixed, FixItem, fixWords, patchCommands, tried } from "../parts/fixes";
import { NoNode, Plan } from "../parts/growth";
import { outcomes } from "../parts/pending";
import { Release } from "../parts/release";
import { Steps } from "../parts/scenario";
import { Source } from "../parts/source";
import { useQuery, type Asking } from "../query";
import { linkTo, linkWith, parameter } from "../route";
import { berth, isDenied, live } from "../session";
import { applies, changesOf, currentSteps } from "../steps";
import { manifestOf, patched, sourceOf, subjectParameters, workloadOf, type Subject } from "../subject";
import { Pending, usePending } from "./cluster";

export function Explain() {
  const replicas = /^\d{1,6}$/.test(parameter("replicas") ?? "") ? Number(parameter("replicas")) : undefined;
  const question = { words: tried(), replicas, steps: currentSteps() };
  return (
    <Chooser
      title="Explain" lead="Where a workload would run and why, or why nowhere and what would fix it." suggestions={<PendingPods />}
      given={question.steps.length > 0 && <After steps={question.steps} />} options={[question]} ask={(subject, asking) => explain(subject, question, asking)}
    >
      {(answer, subject) => <Explanation {...answer} subject={subject} />}
    </Chooser>
  );
}

function PendingPods() {
  const query = usePending();
  return isDenied(query.error) ? null : <Pending query={query} />;
}

const After = ({ steps }: { steps: string[] }) => (
  <section class="row" aria-label="Changes">
    <span class="muted">After these changes</span>
    <Steps steps={steps} afterLast={() => document.querySelector("main")!.focus()} />
    <a href={linkTo("whatif", { do: steps })}>See all that they do</a>
  </section>
);

const podEdits = [EditKind.LOWER_REQUEST, EditKind.TOLERATE, EditKind.PREFER, EditKind.RAISE_MAX_SKEW, EditKind.HONOR_TAINTS, EditKind.EDIT_POD, EditKind.RECONFIGURE];

/** A caller who is confined to a namespace is not given changes to the cluster, and may not suppose them. */
const canTry = ({ edits, changes }: Fix) => changes.length > 0 || edits.every(({ kind }) => podEdits.includes(kind));

const rollsOut = ({ causes }: ExplainResponse) => causes.some(({ kind }) => kind === CauseKind.ROLLOUT);

interface Question {
  /** Those of the fix to try. */
  words?: string;
  replicas?: number;
  steps: string[];
}

/** Explains the subject and then, if a fix is being tried, the same pod with that fix made. */
async function explain(subject: Subject, { words, replicas, steps }: Question, latest: Asking) {
  const { options } = latest;
  const [changes, workload] = [await changesOf(steps, latest), { ...workloadOf(subject), replicas }];
  const original = await berth.placement.explain({ view: { ...latest.view, changes }, workload }, options);
  const { revision, report, decision, conflicts, fixes } = original;
  const [view, asking] = [{ revision, changes }, { view: { revision }, options }];

  const fix = fixes.find((each) => fixWords(each) === words && canTry(each));
  const shown = fix ? await berth.placement.explain({ view, workload, tryFix: fixes.indexOf(fix) + 1 }, options) : original;
  // The inventory does not have the workloads as a scenario applies them.
  const edited = fix?.patch && (fix.patch.submitted || !steps.some(applies)) ? await patched(subject, fix.patch, asking) : undefined;
  const source = subject.object && steps.some(applies) ? undefined : await sourceOf(subject, asking);
  const paths = fix ? [] : conflicts.flatMap(({ clauses }) => clauses.filter(({ path }) => path).map(({ path }) => pathSteps(path)));
  const marks = source && paths.length ? locate(source, parseRef(decision!.workload), paths) : [];
  const gate = !decision && rollsOut(original) && source ? await berth.gate.gate({ view, manifests: [manifestOf(source)] }, options) : undefined;
  return { revision, report, original, shown, fix, edited, source, marks, gate, workload, steps };
}

function Explanation({ subject, original, shown, fix, edited, source, marks, gate, workload, steps }: Awaited<ReturnType<typeof explain>> & { subject: Subject }) {
  const { decision } = shown;
  const fitting = shown.nodes.some((node) => node.rejections.length === 0);
  const stranded = !fix && decision?.outcome === Outcome.UNSCHEDULABLE;
  // A node that a fix adds is in no other view.
  const linkOf = (node: string) => (fix?.changes.length || live.value.state === "denied" ? undefined : steps.length ? linkTo("whatif", { do: steps, node }) : linkTo("cluster", { node }));
  if (gate && source) return <Release gate={gate} pasted={source} lead="No replica is missing, but a template has changed, so this is the gate's verdict on its rollout." />;
  return (
    <>
      {decision ? <Summary explanation={shown} trying={fix} /> : <NothingToPlace notes={shown.notes} stored={subject.object && source?.text} />}
      <Caveats report={shown.report} notes={[...(decision ? shown.notes : []), ...shown.limits]} warnings={decision?.warnings} />
      <div class={decision ? "columns" : "stack"}>
        <div class="stack">
          {original.fixes.length > 0 && <Fixes explanation={original} />}
          {original.noFix && <Panel title="There is no fix"><Prose text={original.noFix} /></Panel>}
          {fitting && <Ranking explanation={shown} linkOf={linkOf} />}
          {shown.funnel.length > 0 && <Panel title="Nodes left after each clause"><Funnel explanation={shown} /></Panel>}
          {shown.nodeGroups.length > 0 && <Misses explanation={shown} linkOf={linkOf} />}
        </div>
        <div class="stack">
          {decision && decision.devices.length > 0 && (
            <Panel title="Devices" hint={`What its claims get on ${decision.node || decision.boundNode || decision.preemption?.node}.`}>
              <Table of={decision.devices} first={8} head={["Claim", "Device"]}>
                {({ claim, request, driver, pool, device }) => [<>{claim}<span class="detail">{request}</span></>, <>{device}<span class="detail">{driver} · {pool}</span></>]}
              </Table>
            </Panel>
          )}
          {edited ? <Fixed edited={edited} /> : source && (
            <Panel title="Manifest" hint={marks.length ? "The lines in conflict are marked." : undefined}><Source text={source.text} marks={marks} look="conflict" /></Panel>
          )}
          {shown.conflicts.length > 0 && <Conflicts explanation={shown} />}
          {stranded && (shown.noNode.length > 0 ? <NoNode explanation={shown} />
            : shown.moreNodes !== MoreNodes.WOULD_NOT_HELP && <Plan workload={workload} steps={steps} linkOf={(next) => linkWith({ do: next })} />)}
          {stranded && workload.replicas === undefined && steps.length === 0 && <Blame subject={subject} workload={decision.workload} />}
        </div>
      </div>
    </>
  );
}

function Summary({ explanation, trying }: { explanation: ExplainResponse; trying?: Fix }) {
  const { decision, summary, pods, placedPods } = explanation;
  return (
    <Verdict of={explanation} title={summary || outcomes[decision?.outcome ?? Outcome.UNSPECIFIED]}>
      {trying && <p>Trying a fix: {fixWords(trying)}. Nothing has been changed. <a href={linkWith({ try: undefined })}>Undo</a></p>}
      {pods > 1 && (
        <p>
          {placedPods === pods ? `All ${number(pods)} pods are placed.`
            : trying ? `But only ${number(placedPods)} of the ${number(pods)} pods are placed.`
            : `This is pod ${number(placedPods + 1)} of ${number(pods)}, and the first that is not placed.`}
        </p>
      )}
      {explanation.verdict === Word.UNKNOWN && rollsOut(explanation) && !trying && <p><a href={linkTo("gate", subjectParameters())}>Play the rollout in the gate</a></p>}
      {decision?.preemption && <p>It would evict {some(decision.preemption.victims, 5)} from {decision.preemption.node}.</p>}
      {decision?.message && !summary.includes(decision.message) && <p>In Kubernetes' words: {decision.message}</p>}
    </Verdict>
  );
}

/** For a workload that lacks no replica, the next one is the question. */
function NothingToPlace({ notes, stored = "" }: { notes: string[]; stored?: string }) {
  const replicas = /^ {2}replicas: (\d+)$/m.exec(stored)?.[1];
  return (
    <Banner tone="info" title="There is nothing to place.">
      {notes.map((text) => <p><Prose text={text} /></p>)}
      {replicas && <a class="button primary" href={linkWith({ replicas: Number(replicas) + 1 })}>Explain one more replica</a>}
    </Banner>
  );
}

interface AboutNodes {
  explanation: ExplainResponse;
  linkOf: (node: string) => string | undefined;
}

function Ranking({ explanation: { nodes, decision }, linkOf }: AboutNodes) {
  const fitting = nodes.filter((node) => node.rejections.length === 0);
  const all = decision?.feasibleNodes ?? 0;
  return (
    <Panel title="How the nodes score" hint={all > fitting.length ? `The best ${fitting.length} of the ${number(all)} that fit.` : undefined}>
      <Scores nodes={fitting} chosen={decision?.node ?? ""} linkOf={linkOf} />
    </Panel>
  );
}

const moreNodes: Partial<Record<MoreNodes, string>> = {
  [MoreNodes.OF_EXISTING_KIND]: "More nodes of an existing kind would help.",
  [MoreNodes.ONLY_OF_NEW_KIND]: "More nodes of the existing kinds would not help.",
  [MoreNodes.WOULD_NOT_HELP]: "More nodes would not help.",
};

const Fixes = ({ explanation }: { explanation: ExplainResponse }) => (
  <Panel title="Fixes" hint={`Each is proven by scheduling again. ${moreNodes[explanation.moreNodes] ?? ""}`}>
    <ol class="fixes">
      {explanation.fixes.map((fix) => (
        <FixItem words={fixWords(fix)} canTry={canTry(fix)} commands={[...fix.edits.flatMap((edit) => edit.commands.map(commandLine)), ...patchCommands(fix.patch)]}>
          <strong>{sentence(fixWords(fix))}</strong>
          {fix.cost && <span class={`detail ${fix.costClass >= CostClass.NEED ? "tone warn" : ""}`}>Cost: {fix.cost}</span>}
          <span class="detail">
            {fix.feasibleNodes > 0 ? `Fits ${fix.feasibleNodes > 2 ? count(fix.feasibleNodes, "node") : fix.openedNodes.join(" and ")}` : `Runs on ${fix.node}`}
            {fix.pods > 1 && ` · places ${number(fix.placedPods)} of ${count(fix.pods, "pod")}`}
          </span>
          {fix.edits.map((edit) => edit.isolation && <span class="detail tone warn">Crosses a boundary: {edit.isolation}</span>)}
        </FixItem>
      ))}
    </ol>
  </Panel>
);

const Conflicts = ({ explanation: { conflicts } }: { explanation: ExplainResponse }) => (
  <Panel
    title={conflicts.length > 1 ? "Conflicts" : "Conflict"}
    hint={conflicts.some(({ clauses }) => clauses.length > 1) ? "No node meets these together, but one would without any one of them." : "No node meets this, whatever else the pod asks for."}
  >
    {conflicts.map(({ clauses, contradiction }) => (
      <ul class="conflict-list">
        {clauses.map(({ text, path }) => <li><strong>{text}</strong><code class="detail">{path || "imposed by the cluster"}</code></li>)}
        {contradiction && <li class="tone bad">These contradict each other: no labels could satisfy them.</li>}
      </ul>
    ))}
  </Panel>
);

const Misses = ({ explanation: { nodeGroups }, linkOf }: AboutNodes) => (
  <Panel title="Nodes that do not fit" hint="The nearest misses first.">
    <table class="misses">
      <tbody>
        {nodeGroups.map(({ count: size, nodes: [node = ""], rejections }) => (
          <tr>
            <th><a href={linkOf(node)}>{node}</a>{size > 1 && <span class="muted"> and {number(size - 1)} like it</span>}</th>
            <td>{rejections.flatMap(({ facts, reasons }) => (facts.length ? facts : reasons)).map((fact) => <div>{fact}</div>)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  </Panel>
);

/** Of several workloads, the server takes the first that does not fit by itself, which may not be the one explained. */
function Blame({ subject, workload }: { subject: Subject; workload: string }) {
  const query = useQuery([], ({ view, options }) => berth.history.blame({ ...view, workload: workloadOf(subject), maxRevisions: 5000 }, options));
  if (isDenied(query.error)) return null;
  return (
    <Panel title="When it stopped fitting">
      <Answer to={query}>
        {({ culprit, earliestRevision, now, workload: blamed }) => !culprit ? (
          <p class="muted">{now?.fits ? "It has not: by itself, and with its pods made afresh, it would fit." : earliestRevision > 1n ? `It has not fitted since revision ${earliestRevision}, the earliest that was tried.` : "It has never fitted."}</p>
        ) : (
          <div>
            {blamed !== workload && <p><Name of={blamed} /></p>}
            <p><a href={linkTo("history", { show: culprit.revision })}>Revision {String(culprit.revision)}</a> <span class="muted">{timeOf(culprit)}</span></p>
            {culprit.changes.map((change) => <ObjectDiff change={change} />)}
          </div>
        )}
      </Answer>
    </Panel>
  );
}
