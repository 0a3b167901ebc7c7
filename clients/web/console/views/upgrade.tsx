import { Verdict as Word, type UpgradeResponse } from "@berthproject/client";

import { count, groupBy, number, sentence, shell, some } from "../format";
import { findNodes, listNodes, near, poolSelectors, zoneSelectors } from "../names";
import { Answer, Caveats, failuresOf, Verdict } from "../parts/answer";
import { Button, Empty, Few, Figure, Heading, Name, Panel, Prose, Table } from "../parts/basics";
import { Commands } from "../parts/fixes";
import { autoscale, Autoscale, DidYouMean, onSubmit, Suggest } from "../parts/forms";
import { Grown } from "../parts/growth";
import { ByCause, podsIn } from "../parts/pending";
import { useQuery } from "../query";
import { go, linkTo, linkWith, parameter } from "../route";
import { berth } from "../session";

export function Upgrade() {
  const [nodes, maxSurge, maxUnavailable, instanceType] = ["nodes", "surge", "unavailable", "type"].map(parameter);
  const cluster = useQuery([], listNodes);
  const all = cluster.data?.nodes ?? [];
  const groups = [...poolSelectors(all), ...zoneSelectors(all)];
  const query = useQuery([nodes, maxSurge, maxUnavailable, instanceType, autoscale()], !nodes ? undefined : async (asking) =>
    berth.upgrade.upgrade({
      view: asking.view, nodes: { selector: await findNodes(nodes, asking) }, maxSurge, maxUnavailable, instanceType, assumptions: { autoscale: autoscale() },
    }, asking.options),
  );
  return (
    <>
      <Heading title="Upgrade" lead="Replace a pool's nodes as a managed service would. Does it finish, and who suffers?"><Autoscale byDefault /></Heading>
      <form class="panel row fields" onSubmit={onSubmit((fields) => go(linkWith(fields)))}>
        <Suggest label="Nodes" name="nodes" wide required among={groups} placeholder="a pool, a zone or a selector" value={nodes} />
        <Suggest label="Max surge" name="surge" placeholder="default" value={maxSurge} />
        <Suggest label="Max unavailable" name="unavailable" placeholder="default" value={maxUnavailable} />
        <Suggest label="New type" name="type" placeholder="the same" value={instanceType} />
        <Button primary submit>Play it</Button>
      </form>
      {nodes ? (
        <Answer to={query} advice={<DidYouMean names={near(nodes, groups)} onChoose={(name) => go(linkWith({ nodes: name }))} />}>{(upgrade) => <Course upgrade={upgrade} />}</Answer>
      ) : (
        <Answer to={cluster}>
          {() => (
            <Empty title={all.length ? "Choose the nodes to replace" : "There are no nodes to replace"}>
              {groups.slice(0, 8).map((selector) => <a class="button" href={linkWith({ nodes: selector })}>{selector}</a>)}
            </Empty>
          )}
        </Answer>
      )}
    </>
  );
}

function Course({ upgrade }: { upgrade: UpgradeResponse }) {
  const { steps, blocked, outages, moves, stranded, lost } = upgrade;
  const rounds = Math.max(0, ...steps.map(({ round }) => round));
  const title = blocked[0] ? `The upgrade blocks at ${blocked[0].node}.`
    : upgrade.verdict === Word.NO ? failuresOf(upgrade)
    : `The upgrade replaces ${count(steps.length, "node")} in ${count(rounds, "round")}.`;
  return (
    <>
      <Verdict of={upgrade} title={title}>
        <p><Prose text={upgrade.strategy} /></p>
        {lost.length > 0 && <p>Nothing replaces {some(lost)}.</p>}
      </Verdict>
      <Caveats report={upgrade.report} notes={upgrade.notes} />
      <div class="figures">
        <Figure label="Nodes replaced" value={number(steps.length)} />
        <Figure label="Extra nodes at the peak" value={number(upgrade.peakExtraNodes)} />
        <Figure label="Workloads that go down" value={number(outages.length)} tone={outages.length ? "warn" : undefined} />
        <Figure label="Pods moved more than once" value={number(moves.length)} />
        <Figure label="Stranded" value={number(podsIn(stranded))} tone={stranded.length ? "bad" : undefined} />
      </div>
      <div class="columns">
        <div class="stack">
          {blocked.length > 0 && (
            <Panel title="Where it blocks" hint="The real upgrade stops at the first. Here each is forced, to show the next.">
              <Few of={groupBy(blocked, ({ reason }) => reason)} first={5}>
                {(shown) => shown.map(([reason, blocks]) => (
                  <div class="cause stack tight">
                    <div>
                      <a href={linkTo("whatif", { do: `drain:${blocks[0]!.node}` })}>{blocks[0]!.node}</a>{blocks.length > 1 && <span class="muted"> and {number(blocks.length - 1)} more</span>}
                      <p><Prose text={reason} /></p>
                      <span class="detail">{blocks[0]!.remedy ? `Proven remedy: ${blocks[0]!.remedy}` : "No remedy was found."}</span>
                    </div>
                    <Commands lines={blocks[0]!.command.length ? [shell(blocks[0]!.command)] : []} />
                  </div>
                ))}
              </Few>
            </Panel>
          )}
          <Panel title="Steps">
            <Table of={steps} first={12} head={["Node", "#Round", "#Pods moved", "#Pods that wait"]}>
              {({ node, round, movedPods, waitingPods, blocked }) => [<>{node} {blocked && <span class="tag bad">Blocks</span>}</>, number(round), number(movedPods), number(waitingPods)]}
            </Table>
          </Panel>
        </div>
        <div class="stack">
          {stranded.length > 0 && <Panel title="Stranded, by cause"><ByCause groups={stranded} fixes /></Panel>}
          {outages.length > 0 && (
            <Panel title="No ready pod for a while">
              <Table of={outages} first={6} head={["Workload", "#Replicas"]}>
                {({ workload, replicas, node }) => [<><Name of={workload} /><span class="detail">{sentence(`while ${node} drains`)}</span></>, number(replicas)]}
              </Table>
            </Panel>
          )}
          {moves.length > 0 && <Panel title="Moved more than once"><Table of={moves} first={6} head={["Pod", "#Times"]}>{({ pod, times }) => [pod, number(times)]}</Table></Panel>}
          <Grown growth={upgrade.growth} />
        </div>
      </div>
    </>
  );
}
