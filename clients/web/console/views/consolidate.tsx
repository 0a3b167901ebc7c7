import type { ConsolidateResponse } from "@berthproject/client";

import { count, money, number } from "../format";
import { findNodes, listNodes, near, poolSelectors, zoneSelectors } from "../names";
import { Answer, Caveats, Verdict } from "../parts/answer";
import { Button, Figure, Heading, Panel, Prose, Table } from "../parts/basics";
import { DidYouMean, onSubmit, Suggest } from "../parts/forms";
import { kindOf, placeOf } from "../parts/growth";
import { useQuery } from "../query";
import { go, linkTo, linkWith, parameter } from "../route";
import { berth } from "../session";

/** A scenario has a chip for each drain. */
const MOST_DRAINS = 24;

export function Consolidate() {
  const nodes = parameter("nodes");
  const all = useQuery([], listNodes).data?.nodes ?? [];
  const groups = [...poolSelectors(all), ...zoneSelectors(all)];
  const query = useQuery([nodes], async (asking) =>
    berth.whatIf.consolidate({ view: asking.view, nodes: nodes ? { selector: await findNodes(nodes, asking) } : undefined }, asking.options),
  );
  return (
    <>
      <Heading title="Consolidate" lead="Which nodes can go or be cheaper, and what keeps the others.">
        <form class="row" onSubmit={onSubmit((fields) => go(linkWith(fields)))}>
          <Suggest label="Nodes" name="nodes" wide among={groups} placeholder="all, or a pool, a zone or a selector" value={nodes} />
          <Button submit>Ask</Button>
        </form>
      </Heading>
      <Answer to={query} advice={nodes && <DidYouMean names={near(nodes, groups)} onChoose={(name) => go(linkWith({ nodes: name }))} />}>{(plan) => <Savings plan={plan} />}</Answer>
    </>
  );
}

const nodeLink = (node: string) => <a href={linkTo("cluster", { node })}>{node}</a>;

function Savings({ plan }: { plan: ConsolidateResponse }) {
  const { remove, replace, displaced, hourlySaving, monthlySaving, unpricedNodes } = plan;
  const replaced = new Set(replace.map(({ node }) => node));
  const kept = plan.kept.filter(({ node }) => !replaced.has(node));
  const title = `${remove.length ? count(remove.length, "node") : "No node"} can go${replace.length ? `, and ${number(replace.length)} can be replaced by cheaper ones` : ""}.`;
  const drains = remove.length <= MOST_DRAINS && <a class="button" href={linkTo("whatif", { do: remove.map((node) => `drain:${node}`) })}>Drain them in a what-if</a>;
  return (
    <>
      <Verdict of={plan} title={title} />
      <Caveats report={plan.report} notes={unpricedNodes ? [`The saving leaves out ${count(unpricedNodes, "node")} with no price. Give the server a \`--catalog\` to count them.`] : []} />
      <div class="figures">
        <Figure label="Can go" value={number(remove.length)}><span class="muted">of {number(remove.length + plan.kept.length)}</span></Figure>
        <Figure label="Pods that move" value={number(displaced.length)} />
        <Figure label="Saved in an hour" value={hourlySaving ? money(hourlySaving) : "–"} />
        <Figure label="Saved in a month" value={monthlySaving ? money(monthlySaving) : "–"} />
      </div>
      <div class="columns even">
        {remove.length + replace.length > 0 && (
          <div class="stack">
            {remove.length > 0 && (
              <Panel title="Nodes that can go" hint="Drain them in this order." tools={drains}>
                <Table of={remove} first={10} head={["#Order", "Node"]}>{(node, i) => [number(i + 1), nodeLink(node)]}</Table>
              </Panel>
            )}
            {replace.length > 0 && (
              <Panel title="Nodes to replace" hint="Afterwards, in this order. Add the new node first.">
                <Table of={replace} first={10} head={["Node", "With", "#Saves, an hour"]}>
                  {({ node, with: next, saving }) => [nodeLink(node), next && <>{kindOf(next)}<span class="detail">{placeOf(next)}</span></>, next?.hourlyPrice ? money(saving) : "–"]}
                </Table>
              </Panel>
            )}
          </div>
        )}
        {kept.length > 0 && (
          <Panel title="Nodes that stay">
            <Table of={kept} first={10} head={["Node, and why"]}>{({ node, why }) => [<>{nodeLink(node)}<span class="detail"><Prose text={why} /></span></>]}</Table>
          </Panel>
        )}
      </div>
    </>
  );
}
