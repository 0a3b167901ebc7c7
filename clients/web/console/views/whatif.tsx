import { BudgetVerdict, type Decision, type WhatIfResponse } from "@berthproject/client";

import { byResource, count, groupBy, number, resourceName, some, ZONE } from "../format";
import { Answer, Caveats, Empty, failuresOf, Few, Figure, Heading, Name, Panel, Verdict } from "../parts/basics";
import { Meter } from "../parts/charts";
import { NodeMap } from "../parts/nodemap";
import { ByCause, podsIn } from "../parts/pending";
import { useQuery } from "../query";
import { linkTo, linkWith, route } from "../route";
import { berth } from "../session";
import { changeOf, Scenario, wordsOf, zoneSelectors } from "./scenario";

export function WhatIf() {
  const steps = route.value.query.getAll("do");
  const before = useQuery([], ({ view, options }) => berth.inventory.nodes({ view, labelKeys: [ZONE] }, options));
  return (
    <>
      <Heading title="What if" lead="Make changes on a copy of the cluster, and see what moves and what is stranded." />
      <Scenario steps={steps} nodes={before.data?.nodes ?? []} />
      {steps.length > 0 ? <Outcome steps={steps} /> : (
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

function Outcome({ steps }: { steps: string[] }) {
  const query = useQuery([steps], async ({ view, options }) => {
    const changes = steps.map(changeOf);
    const result = await berth.whatIf.whatIf({ view, changes }, options);
    const { nodes } = await berth.inventory.nodes({ view: { revision: result.revision, changes }, labelKeys: [ZONE] }, options);
    const gains = new Map(groupBy(placed([...result.displaced, ...result.created, ...result.unblocked]), nodeOf).map(([node, pods]) => [node, pods.length]));
    return { revision: result.revision, result, nodes, gains };
  });
  return (
    <Answer to={query}>
      {({ result, nodes, gains }) => (
        <>
          <Summary result={result} />
          <Caveats report={result.report} notes={result.notes} warnings={warningsOf(result)} />
          <div class="columns aside">
            <div class="stack">
              <Panel title="Nodes afterwards"><NodeMap nodes={nodes} by={ZONE} resource="cpu" gains={gains} linkOf={(node) => linkTo("cluster", { node })} /></Panel>
              {gains.size > 0 && <Moves result={result} />}
            </div>
            <div class="stack">
              {result.stranded.length > 0 && <Panel title="Stranded, by cause"><ByCause groups={result.stranded} /></Panel>}
              <Pods title="Lost" hint="They have no controller to replace them." pods={result.lost} />
              {groupBy(result.stays, (stay) => stay.why).map(([why, stays]) => <Pods title="Staying where they are" hint={why} pods={stays.map((stay) => stay.pod)} />)}
              <Usage result={result} />
            </div>
          </div>
        </>
      )}
    </Answer>
  );
}

const budgetVerdicts: Partial<Record<BudgetVerdict, string>> = {
  [BudgetVerdict.BLOCKS_DRAIN]: "blocks the drain",
  [BudgetVerdict.BROKEN]: "is broken",
  [BudgetVerdict.BROKEN_BRIEFLY]: "is broken until replacements are ready",
};

function warningsOf({ budgets, localData, displaced, created }: WhatIfResponse) {
  return [
    ...budgets.map(({ name, verdict, wanted, lowest, why }) => `The disruption budget ${name} ${budgetVerdicts[verdict]}: ${why || `it wants ${wanted} healthy, and would have ${lowest}`}.`),
    ...localData.map(({ pod, volumes }) => `${pod} leaves data behind: ${volumes.join(", ")}.`),
    ...[...displaced, ...created].flatMap(({ pod, preemption }) => (preemption ? [`${pod} evicts ${some(preemption.victims)}.`] : [])),
  ];
}

function harmless(placed: number, stillPending: number) {
  if (stillPending > 0) return `Nothing gets worse. Still without a node, as before: ${count(stillPending, "pod")}.`;
  return placed ? "Every pod gets a node." : "No pod has to move.";
}

function Summary({ result }: { result: WhatIfResponse }) {
  const [moved, created, stranded] = [placed(result.displaced).length, placed(result.created).length, podsIn(result.stranded)];
  const lost = result.lost.length + result.stuck.length;
  const title = failuresOf(result) || harmless(moved + created, result.stillPending.length);
  return (
    <>
      <Verdict of={result} title={title}>{stranded > 0 && <p>{result.stranded[0]?.explanation?.summary}</p>}</Verdict>
      <div class="figures">
        <Figure label="Moved" value={number(moved)} />
        <Figure label="Stranded" value={number(stranded)} tone={stranded ? "bad" : undefined} />
        <Figure label="Never replaced" value={number(lost)} tone={lost ? "bad" : undefined} />
        <Figure label="Started" value={number(created)} />
        <Figure label="No longer pending" value={number(result.unblocked.length)} />
        <Figure label="Deleted" value={number(result.deleted.length)} />
      </div>
    </>
  );
}

function Moves({ result }: { result: WhatIfResponse }) {
  const rows = ([["Moved", result.displaced], ["Started", result.created], ["No longer pending", result.unblocked]] as const).flatMap(([what, decisions]) =>
    groupBy(placed(decisions), (decision) => decision.workload).map(([workload, pods]) => ({ what, workload, pods })),
  ).sort((a, b) => b.pods.length - a.pods.length);
  const destinations = (pods: Decision[]) => {
    const nodes = [...new Set(pods.map(nodeOf))];
    return nodes.length === 1 || nodes.join().length < 40 ? nodes.join(", ") : count(nodes.length, "node");
  };
  return (
    <Panel title="Where pods go">
      <Few of={rows} first={10}>
        {(shown) => (
          <table>
            <thead><tr><th>Workload</th><th>Pods</th><th>To</th></tr></thead>
            <tbody>
              {shown.map(({ what, workload, pods }) => (
                <tr><td><Name of={workload} /></td><td class="nowrap">{number(pods.length)} {what.toLowerCase()}</td><td>{destinations(pods)}</td></tr>
              ))}
            </tbody>
          </table>
        )}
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
