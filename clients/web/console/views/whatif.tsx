import { type Decision, type WhatIfResponse } from "@berthproject/client";

import { byResource, count, groupBy, number, parseRef, pathOf, resourceName, sentence, shortener, some, ZONE } from "../format";
import { listNodes, zoneSelectors } from "../names";
import { Answer, Caveats, failuresOf, Verdict } from "../parts/answer";
import { Clipped, Empty, Few, Figure, Heading, Name, Panel, Revealed, Table } from "../parts/basics";
import { budgetWords } from "../parts/budgets";
import { Meter } from "../parts/charts";
import { Plan } from "../parts/growth";
import { NodePanel } from "../parts/node";
import { NodeMap } from "../parts/nodemap";
import { ByCause, explaining, lackNode, podsIn, waitsForPerson } from "../parts/pending";
import { Scenario } from "../parts/scenario";
import { useQuery, type Asking } from "../query";
import { linkWith, parameter } from "../route";
import { berth } from "../session";
import { changesOf, currentSteps, wordsOf } from "../steps";

export function WhatIf() {
  const steps = currentSteps();
  const before = useQuery([], listNodes);
  const outcome = useQuery([steps], steps.length === 0 ? undefined : (asking) => play(steps, asking));
  return (
    <>
      <Heading title="What if" lead="Make changes on a copy of the cluster, and see what moves and what is stranded." />
      <Scenario steps={steps} nodes={before.data?.nodes ?? []} outcome={outcome} />
      {steps.length > 0 ? <Answer key="outcome" to={outcome}>{(played) => <Outcome {...played} />}</Answer> : (
        <Answer to={before}>
          {({ nodes }) => (
            <Empty title={nodes.length ? "Add a change, or start with one of these" : "There are no nodes to change"}>
              {[...zoneSelectors(nodes).slice(0, 3).map((zone) => `fail:${zone}`), ...nodes.slice(0, 1).flatMap(({ name }) => [`drain:${name}`, `add:${name}:2`])]
                .map((step) => <a class="button" href={linkWith({ do: step })}>{wordsOf(step)}</a>)}
            </Empty>
          )}
        </Answer>
      )}
    </>
  );
}

const placed = (decisions: Decision[]) => decisions.filter((decision) => decision.node || decision.preemption);
const nodeOf = (decision: Decision) => decision.node || decision.preemption!.node;

async function play(steps: string[], asking: Asking) {
  const { view, options } = asking;
  const changes = await changesOf(steps, asking);
  const result = await berth.whatIf.whatIf({ view, changes }, options);
  const { nodes } = await berth.inventory.nodes({ view: { revision: result.revision, changes }, labelKeys: [ZONE] }, options);
  const gains = new Map(groupBy(placed([...result.displaced, ...result.created, ...result.unblocked]), nodeOf).map(([node, pods]) => [node, pods.length]));
  const homeless = result.stranded.filter(lackNode).flatMap(({ pods }) => pods.map((pod) => parseRef(`Pod/${pod}`)));
  return { revision: result.revision, steps, result, nodes, gains, homeless, shorten: shortener(nodes.map(({ name }) => name)) };
}

function Outcome({ steps, result, nodes, gains, homeless, shorten }: Awaited<ReturnType<typeof play>>) {
  const selected = parameter("node");
  return (
    <>
      <Summary result={result} />
      <Caveats report={result.report} notes={result.notes} warnings={warningsOf(result)} />
      <div class="columns aside">
        <div class="stack">
          <Panel title="Nodes afterwards"><NodeMap nodes={nodes} by={ZONE} resource="cpu" gains={gains} selected={selected} linkOf={(node) => linkWith({ node })} /></Panel>
          {gains.size > 0 && <Moves result={result} shorten={shorten} />}
        </div>
        <div class="stack">
          {selected && <Revealed key={selected}><NodePanel name={selected} among={nodes.map(({ name }) => name)} steps={steps} /></Revealed>}
          {result.stranded.length > 0 && <Panel title="Stranded, by cause"><ByCause groups={result.stranded} linkOf={(group) => explaining(group, steps)} /></Panel>}
          {homeless.length > 0 && <Plan workload={{ objects: homeless }} steps={steps} linkOf={(next) => linkWith({ do: next })} />}
          <Pods title="Lost" hint="They have no controller to replace them." pods={result.lost} />
          {result.stays.length > 0 && (
            <Panel title="Staying where they are">
              <Table of={groupBy(result.stays, ({ why }) => why)} first={4} head={["Which, and why", "#Pods"]}>
                {([why, stays]) => [<>{some(stays.map(({ pod }) => pod), 2)}<span class="detail">{sentence(why)}</span></>, number(stays.length)]}
              </Table>
            </Panel>
          )}
          <Usage result={result} />
        </div>
      </div>
    </>
  );
}

function warningsOf({ budgets, localData, displaced, created }: WhatIfResponse) {
  return [
    ...budgets.map((budget) => `${budgetWords(budget)}.`),
    ...groupBy(localData, ({ volumes }) => volumes.join(", ")).map(([volumes, all]) => `The data in ${volumes} is left behind by ${some(all.map(({ pod }) => pod), 2)}.`),
    ...[...displaced, ...created].flatMap(({ pod, preemption }) => (preemption ? [`${pod} evicts ${some(preemption.victims)}.`] : [])),
  ];
}

function harmless(placed: number, stillPending: number) {
  if (stillPending > 0) return `Nothing gets worse. Still without a node, as before: ${count(stillPending, "pod")}.`;
  return placed ? "Every pod gets a node." : "No pod has to move.";
}

function Summary({ result }: { result: WhatIfResponse }) {
  const waiting = podsIn(result.stranded.filter(waitsForPerson));
  const [moved, created, stranded] = [placed(result.displaced).length, placed(result.created).length, podsIn(result.stranded) - waiting];
  const lost = result.lost.length + result.stuck.length;
  const title = failuresOf(result) || harmless(moved + created, result.stillPending.length);
  return (
    <>
      <Verdict of={result} title={title}>{result.stranded[0] && <p>{result.stranded[0].explanation?.summary}</p>}</Verdict>
      <div class="figures">
        <Figure label="Moved" value={number(moved)} />
        <Figure label="Stranded" value={number(stranded)} tone={stranded ? "bad" : undefined} />
        {waiting > 0 && <Figure label="Wait for a person" value={number(waiting)} tone="bad" />}
        <Figure label="Never replaced" value={number(lost)} tone={lost ? "bad" : undefined} />
        <Figure label="Started" value={number(created)} />
        <Figure label="No longer pending" value={number(result.unblocked.length)} />
        <Figure label="Deleted" value={number(result.deleted.length)} />
      </div>
    </>
  );
}

function Moves({ result, shorten }: { result: WhatIfResponse; shorten: (node: string) => string }) {
  const rows = ([["Moved", result.displaced], ["Started", result.created], ["No longer pending", result.unblocked]] as const).flatMap(([what, decisions]) =>
    groupBy(placed(decisions), (decision) => decision.workload).map(([workload, pods]) => ({ what, workload, pods })),
  ).sort((a, b) => b.pods.length - a.pods.length);
  const link = (node?: string) => (node ? <a href={linkWith({ node })}><Clipped name={node} short={shorten(node)} /></a> : <span class="muted">–</span>);
  return (
    <Panel title="Where pods go">
      <Few of={rows} first={10}>
        {(shown) => shown.map(({ what, workload, pods }, i) => (
          <details key={`${what} ${workload}`} class="moves" open={i < 3}>
            <summary>
              <Name of={workload} />
              <span class="muted">{number(pods.length)} {what.toLowerCase()}, on {some([...new Set(pods.map(nodeOf))].map(shorten), 2)}</span>
            </summary>
            <Table of={pods} first={4} head={["Pod", "From", "To"]}>{(pod) => [pathOf(pod.pod), link(result.displacedFrom[pod.pod]), link(nodeOf(pod))]}</Table>
          </details>
        ))}
      </Few>
    </Panel>
  );
}

const Pods = ({ title, hint, pods }: { title: string; hint: string; pods: string[] }) =>
  pods.length === 0 ? null : <Panel title={title} hint={hint}><Few of={pods} first={5}>{(shown) => shown.map((pod) => <div class="item">{pod}</div>)}</Few></Panel>;

function Usage({ result: { usageBefore, usageAfter } }: { result: WhatIfResponse }) {
  const resources = usageBefore.map(({ resource }) => resource).filter((resource) => resource !== "pods").sort(byResource);
  return (
    <Panel title="Requested, of nodes in service">
      <div class="stack">
        {resources.map((resource) => (
          <div class="stack tight">
            {([["before", usageBefore], ["after", usageAfter]] as const).map(([when, all]) => {
              const usage = all.find((each) => each.resource === resource);
              return <Meter label={`${resourceName(resource)} ${when}`} resource={resource} requested={Number(usage?.requested ?? 0)} allocatable={Number(usage?.allocatable ?? 0)} />;
            })}
          </div>
        ))}
      </div>
    </Panel>
  );
}
