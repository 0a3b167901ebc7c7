// Nodes to add, and what they cost.
import type { ExplainResponse, Growth, MessageInitShape, PendingGroup, Purchase, WorkloadSchema } from "@berthproject/client";

import { count, groupBy, money, number, pathOf, some, sum } from "../format";
import { useQuery } from "../query";
import { berth, isDenied } from "../session";
import { buying, changesOf } from "../steps";
import { Answer, Caveats, Doubted } from "./answer";
import { Few, Panel, Prose } from "./basics";

export const kindOf = ({ instanceType, template }: Purchase) => instanceType || `Like ${template}`;

export const placeOf = ({ zone, pool, capacityType }: Purchase) => [zone, pool, capacityType].filter(Boolean).join(" · ");

/** "40 nodes in 3 zones" */
function extent({ add }: Growth) {
  const zones = [...new Set(add.map(({ zone }) => zone).filter(Boolean))];
  return count(sum(add, (purchase) => purchase.count), "node") + (zones.length === 0 ? "" : ` in ${zones.length > 1 ? count(zones.length, "zone") : zones[0]}`);
}

function cost({ hourlyCost, monthlyCost, unpriced }: Growth) {
  if (hourlyCost === 0) return "Berth has no prices for them, and goes by size. Give the server a `--catalog` to see their cost.";
  return `${unpriced ? "Those that have a price cost" : "They cost"} ${money(hourlyCost)} an hour, or ${money(monthlyCost)} a month.`;
}

const Purchases = ({ growth }: { growth: Growth }) => (
  <>
    {growth.add.length > 0 && (
      <div>
        <Few of={growth.add} first={6}>
          {(shown) => (
            <table>
              <thead><tr><th>Kind</th><th class="number">Nodes</th>{growth.hourlyCost > 0 && <th class="number">Each, an hour</th>}</tr></thead>
              <tbody>
                {shown.map((purchase) => (
                  <tr>
                    <td>{kindOf(purchase)}<span class="detail">{placeOf(purchase)}</span></td>
                    <td class="number">{number(purchase.count)}</td>
                    {growth.hourlyCost > 0 && <td class="number">{purchase.hourlyPrice ? money(purchase.hourlyPrice) : "–"}</td>}
                  </tr>
                ))}
              </tbody>
            </table>
          )}
        </Few>
      </div>
    )}
    <Caveats
      warnings={growth.stopped}
      notes={[...(growth.add.length ? [cost(growth)] : []), ...(growth.starting.length ? [`On their way already: ${some(growth.starting)}.`] : []), ...growth.assumed]}
    />
  </>
);

/** The nodes that an answer counts on. */
export const Grown = ({ growth }: { growth?: Growth }) =>
  !growth || growth.add.length + growth.starting.length + growth.stopped.length === 0 ? null : (
    <Panel title="Nodes that NodePools add" hint={growth.add.length ? `The answer counts on ${extent(growth)}.` : undefined}>
      <div class="stack tight"><Purchases growth={growth} /></div>
    </Panel>
  );

/** Why each pool has no node for a pod, and then what node it would take. */
export const NoNode = ({ explanation: { noNode } }: { explanation: ExplainResponse }) => (
  <Panel title="Why no node can be added" hint="For the pod as it is, and within the pools' limits.">
    <div class="stack tight"><Few of={noNode} first={6}>{(shown) => shown.map((why) => <p><Prose text={why} /></p>)}</Few></div>
  </Panel>
);

/** Of many groups, the server explains only the first in full. */
const whyUnhelped = ({ explanation }: PendingGroup) => explanation?.noNode[0] || explanation?.headline || explanation?.decision?.message || "";

/** Those whom a plan leaves without a node, gathered by the nearest pool's reason. */
const Unhelped = ({ groups }: { groups: PendingGroup[] }) => (
  <Few of={groupBy(groups, whyUnhelped)} first={3}>
    {(shown) => shown.map(([why, members]) => (
      <p>No node for {some([...new Set(members.map(({ workload }) => pathOf(workload)))], 2)}<span class="detail"><Prose text={why} /></span></p>
    ))}
  </Few>
);

interface PlanProps {
  /** The pods to place, after the steps of a scenario. Undefined means those that are pending. */
  workload?: MessageInitShape<typeof WorkloadSchema>;
  steps?: string[];
  /** The address of a scenario. */
  linkOf: (steps: string[]) => string;
}

/** The cheapest nodes that would place some pods. */
export function Plan({ workload, steps = [], linkOf }: PlanProps) {
  const query = useQuery([workload, steps], async (asking) => ({
    ...(await berth.whatIf.provision({ view: { ...asking.view, changes: await changesOf(steps, asking) }, workload }, asking.options)), steps,
  }));
  if (isDenied(query.error)) return null;
  return (
    <Panel title="Nodes to add">
      <Answer to={query}>
        {(plan) => {
          const { growth, decisions, unhelped, limits } = plan;
          const [placed, all] = [decisions.filter(({ node }) => node).length, decisions.length];
          const buys = growth !== undefined && growth.add.length > 0;
          return (
            <div class="stack tight">
              <strong>
                {buys ? `Add ${extent(growth)}, and ${placed < all ? `${number(placed)} of ${count(all, "pod")} would run` : all > 1 ? `all ${number(all)} pods would run` : "the pod would run"}.`
                  : unhelped.length > 0 ? "No node that this cluster can get would help." : "No new node is needed."}
              </strong>
              {buys && <Doubted of={plan} />}
              {growth && <Purchases growth={growth} />}
              <Caveats notes={limits} />
              {buys && <div><a class="button primary" href={linkOf([...plan.steps, ...growth.add.map(buying)])}>Add them to the scenario</a></div>}
              <Unhelped groups={unhelped} />
            </div>
          );
        }}
      </Answer>
    </Panel>
  );
}
