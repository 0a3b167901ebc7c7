import { EditKind, MoreNodes, Outcome, type ExplainResponse, type Fix } from "@berthproject/client";

import { count, number, parseRef, sentence, some } from "../format";
import { locate, pathSteps } from "../manifest";
import { Answer, Banner, Caveats, Panel, Prose, Verdict } from "../parts/basics";
import { ObjectDiff, timeOf } from "../parts/changes";
import { Funnel, Scores } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { FixItem, patchCommands, tried } from "../parts/fixes";
import { outcomes } from "../parts/pending";
import { Source } from "../parts/source";
import { useQuery, type Asking } from "../query";
import { linkTo, linkWith, parameter } from "../route";
import { berth, isDenied } from "../session";
import { patched, readableText, workloadOf, type Subject } from "../subject";
import { Pending, usePending } from "./cluster";

export const Explain = () => (
  <Chooser view="explain" title="Explain" lead="Where a workload would run and why, or why nowhere and what would fix it." suggestions={<PendingPods />}>
    {(subject) => <Explanation subject={subject} />}
  </Chooser>
);

function PendingPods() {
  const query = usePending();
  return isDenied(query.error) ? null : <Pending query={query} />;
}

const wordsOf = (fix: Fix) => fix.edits.map((edit) => edit.description).join(", and ");

const podEdits = [EditKind.LOWER_REQUEST, EditKind.TOLERATE, EditKind.PREFER, EditKind.RAISE_MAX_SKEW, EditKind.HONOR_TAINTS, EditKind.EDIT_POD];

/** A caller who is confined to a namespace is not given changes to the cluster, and may not read what a patch edits. */
const canTry = ({ edits, changes, patch }: Fix, readable: boolean) =>
  (changes.length > 0 || edits.every(({ kind }) => podEdits.includes(kind))) && (!patch || readable);

/** Explains the subject and then, if a fix is being tried, the subject with that fix made. */
async function explain(subject: Subject, words: string | undefined, replicas: number | undefined, { view, options }: Asking) {
  const original = await berth.placement.explain({ view, workload: { ...workloadOf(subject), replicas } }, options);
  const { revision } = original;
  const asking = { view: { revision }, options };
  const text = await readableText(subject, asking);
  const fix = original.fixes.find((each) => wordsOf(each) === words && canTry(each, text !== undefined));
  if (!fix) {
    const paths = original.conflicts.flatMap(({ clauses }) => clauses.filter(({ path }) => path).map(({ path }) => pathSteps(path)));
    const marks = text && paths.length ? locate(text, parseRef(original.decision!.workload), paths) : [];
    return { revision, original, shown: original, text, marks, fix };
  }
  const edited = fix.patch && (await patched(subject, fix.patch, asking));
  const workload = { ...workloadOf(edited ?? subject), replicas };
  const shown = await berth.placement.explain({ view: { revision, changes: fix.changes }, workload }, options);
  return { revision, original, shown, text: edited?.text ?? text, marks: edited?.changed ?? [], fix };
}

function Explanation({ subject }: { subject: Subject }) {
  const replicas = /^\d{1,6}$/.test(parameter("replicas") ?? "") ? Number(parameter("replicas")) : undefined;
  const query = useQuery([tried(), replicas], (asking) => explain(subject, tried(), replicas, asking));
  return (
    <Answer to={query}>
      {({ original, shown, text, marks, fix }) => {
        const fitting = shown.nodes.filter((node) => node.rejections.length === 0);
        const hint = marks.length === 0 ? undefined : fix ? "With the fix. What it sets is marked." : "The lines in conflict are marked.";
        return (
          <>
            {shown.decision ? <Summary explanation={shown} trying={fix && wordsOf(fix)} /> : <NothingToPlace notes={shown.notes} stored={subject.object && text} />}
            <Caveats
              report={shown.report} notes={[...(shown.decision ? shown.notes : []), ...shown.limits]}
              warnings={shown.decision?.warnings}
            />
            <div class={shown.decision ? "columns" : "stack"}>
              <div class="stack">
                {!fix && fitting.length > 0 && <Ranking explanation={shown} />}
                {shown.funnel.length > 0 && <Panel title="Nodes left after each clause"><Funnel explanation={shown} /></Panel>}
                {original.fixes.length > 0 && <Fixes explanation={original} readable={text !== undefined} />}
                {fix && fitting.length > 0 && <Ranking explanation={shown} />}
                {shown.nodeGroups.length > 0 && <Misses explanation={shown} />}
              </div>
              <div class="stack">
                {text && <Panel title="Manifest" hint={hint}><Source text={text} marks={marks} look={fix ? "changed" : "conflict"} /></Panel>}
                {shown.conflicts.length > 0 && <Conflicts explanation={shown} />}
                {!fix && shown.decision?.outcome === Outcome.UNSCHEDULABLE && replicas === undefined && <Blame subject={subject} />}
              </div>
            </div>
          </>
        );
      }}
    </Answer>
  );
}

function Summary({ explanation, trying }: { explanation: ExplainResponse; trying?: string }) {
  const { decision, summary, pods, placedPods } = explanation;
  return (
    <Verdict of={explanation} title={summary || outcomes[decision?.outcome ?? Outcome.UNSPECIFIED]}>
      {trying && <p>Trying a fix: {trying}. Nothing has been changed. <a href={linkWith({ try: undefined })}>Undo</a></p>}
      {pods > 1 && <p>{placedPods === pods ? `All ${number(pods)} pods are placed.` : `This is pod ${number(placedPods + 1)} of ${number(pods)}, and the first that is not placed.`}</p>}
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

function Ranking({ explanation: { nodes, decision } }: { explanation: ExplainResponse }) {
  const fitting = nodes.filter((node) => node.rejections.length === 0);
  const all = decision?.feasibleNodes ?? 0;
  return (
    <Panel title="How the nodes score" hint={all > fitting.length ? `The best ${fitting.length} of the ${number(all)} that fit.` : undefined}>
      <Scores nodes={fitting} chosen={decision?.node ?? ""} />
    </Panel>
  );
}

const moreNodes: Partial<Record<MoreNodes, string>> = {
  [MoreNodes.OF_EXISTING_KIND]: "Another node of an existing kind would help.",
  [MoreNodes.ONLY_OF_NEW_KIND]: "More nodes of the existing kinds would not help.",
  [MoreNodes.WOULD_NOT_HELP]: "More nodes would not help.",
};

const Fixes = ({ explanation, readable }: { explanation: ExplainResponse; readable: boolean }) => (
  <Panel title="Fixes" hint={`Each is proven by scheduling again. ${moreNodes[explanation.moreNodes] ?? ""}`}>
    <ol class="fixes">
      {explanation.fixes.map((fix) => (
        <FixItem
          words={wordsOf(fix)} canTry={canTry(fix, readable)}
          commands={[...fix.edits.map((edit) => edit.command).filter((words) => words.length), ...patchCommands(fix.patch)]}
        >
          <strong>{sentence(wordsOf(fix))}</strong>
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
  <Panel title={conflicts.length > 1 ? "Conflicts" : "Conflict"} hint="No node meets these together, but one would without any one of them.">
    {conflicts.map(({ clauses, contradiction }) => (
      <ul class="conflict-list">
        {clauses.map(({ text, path }) => <li><strong>{text}</strong><code class="detail">{path || "imposed by the cluster"}</code></li>)}
        {contradiction && <li class="tone bad">These contradict each other: no labels could satisfy them.</li>}
      </ul>
    ))}
  </Panel>
);

const Misses = ({ explanation: { nodeGroups } }: { explanation: ExplainResponse }) => (
  <Panel title="Nodes that do not fit" hint="The nearest misses first.">
    <table class="misses">
      <tbody>
        {nodeGroups.map(({ count: size, nodes: [node], rejections }) => (
          <tr>
            <th><a href={linkTo("cluster", { node })}>{node}</a>{size > 1 && <span class="muted"> and {number(size - 1)} like it</span>}</th>
            <td>{rejections.flatMap(({ facts, reasons }) => (facts.length ? facts : reasons)).map((fact) => <div>{fact}</div>)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  </Panel>
);

function Blame({ subject }: { subject: Subject }) {
  const query = useQuery([], ({ view, options }) => berth.history.blame({ ...view, workload: workloadOf(subject), maxRevisions: 5000 }, options));
  if (isDenied(query.error)) return null;
  return (
    <Panel title="When it stopped fitting">
      <Answer to={query}>
        {({ culprit, earliestRevision, now }) => !culprit ? (
          <p class="muted">{now?.fits ? "It would fit, were its pods made again." : earliestRevision > 1n ? `It has not fitted since revision ${earliestRevision}, the earliest that was tried.` : "It has never fitted."}</p>
        ) : (
          <div>
            <p><a href={linkTo("history", { show: culprit.revision })}>Revision {String(culprit.revision)}</a> <span class="muted">{timeOf(culprit)}</span></p>
            {culprit.changes.map((change) => <ObjectDiff change={change} />)}
          </div>
        )}
      </Answer>
    </Panel>
  );
}
