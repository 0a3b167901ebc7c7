import type { ExplainResponse, NodesResponse, NodeSummary } from "@berthproject/client";

import { amount, byResource, count, number, percent, resourceName, sum, ZONE } from "../format";
import { Answer, Caveats } from "../parts/answer";
import { Empty, Figure, Heading, Icon, Panel, Revealed } from "../parts/basics";
import { width } from "../parts/charts";
import { Risks } from "../parts/findings";
import { onSubmit, Select, Suggest } from "../parts/forms";
import { NodePanel } from "../parts/node";
import { allocatable, NodeMap, requested } from "../parts/nodemap";
import { ByCause, explaining, podsIn } from "../parts/pending";
import { useQuery, type Query } from "../query";
import { go, linkWith, parameter } from "../route";
import { berth } from "../session";

export const usePending = () => useQuery([], ({ view, options }) => berth.placement.explain({ view, pending: {} }, options));

export function Cluster() {
  const by = parameter("by") || ZONE;
  const resource = parameter("colour") || "cpu";
  const selected = parameter("node");
  const map = useQuery([by], async ({ view, options }) => ({ ...(await berth.inventory.nodes({ view, labelKeys: [by] }, options)), by }));
  const pending = usePending();
  const names = map.data?.nodes.map(({ name }) => name) ?? [];

  return (
    <>
      <Heading title="Cluster" lead="What each node has, what its pods request, and what is waiting.">
        <form onSubmit={onSubmit((fields) => go(linkWith(fields)))}><Suggest label="Open a node" name="node" wide required among={names} placeholder="any part of its name" /></form>
      </Heading>
      <Answer to={map}>
        {(data) => data.nodes.length === 0 ? (
          <Empty title="There are no nodes yet">Add some with <code>berth apply -f cluster.yaml</code>, or mirror a cluster with <code>berth serve --context NAME</code>.</Empty>
        ) : (
          <>
            <Caveats report={data.report} />
            <Totals nodes={data.nodes} pending={pending.data} />
            <div class="columns aside">
              <div class="stack">
                <Panel title="Nodes" tools={<MapTools data={data} by={by} resource={resource} />}>
                  <NodeMap nodes={data.nodes} by={data.by} resource={resource} selected={selected} linkOf={(node) => linkWith({ node })} />
                </Panel>
              </div>
              <div class="stack">
                {selected && <Revealed key={selected}><NodePanel name={selected} among={names} /></Revealed>}
                <Pending query={pending} />
                <Risks />
              </div>
            </div>
          </>
        )}
      </Answer>
    </>
  );
}

function Totals({ nodes, pending }: { nodes: NodeSummary[]; pending?: ExplainResponse }) {
  const serving = nodes.filter((node) => !node.outOfService);
  const waiting = pending && podsIn(pending.pending);
  return (
    <div class="figures">
      <Figure label="Nodes" value={number(nodes.length)}>
        <span class="muted">{serving.length === nodes.length ? "All in service" : `${number(nodes.length - serving.length)} out of service`}</span>
      </Figure>
      <Figure label="Pods on nodes" value={number(sum(nodes, (node) => requested(node, "pods")))}>
        <span class="muted">of at most {number(sum(nodes, (node) => allocatable(node, "pods")))}</span>
      </Figure>
      <Figure label="Pending pods" value={waiting === undefined ? "–" : number(waiting)} tone={waiting ? "bad" : undefined}>
        {pending && <span class="muted">{waiting ? `in ${count(new Set(pending.pending.map((group) => group.workload)).size, "workload")}` : "None waits"}</span>}
      </Figure>
      {["cpu", "memory"].map((resource) => {
        const [used, has] = [sum(serving, (node) => requested(node, resource)), sum(serving, (node) => allocatable(node, resource))];
        return (
          <Figure label={`${resourceName(resource)} requested`} value={has ? percent(used / has) : "–"}>
            <span class="row muted">{amount(resource, used)} of {amount(resource, has)}<span class="track"><i style={width(used, has)} /></span></span>
          </Figure>
        );
      })}
    </div>
  );
}

function MapTools({ data, by, resource }: { data: NodesResponse; by: string; resource: string }) {
  const keys = [...new Set([ZONE, by, ...data.labelKeys])];
  const resources = [...new Set([resource, ...data.nodes.flatMap((node) => Object.keys(node.allocatable))])].sort(byResource);
  return (
    <>
      <Select label="Group by" value={by} options={keys.map((key) => [key, key === ZONE ? "Zone" : key])} onChange={(by) => go(linkWith({ by }))} />
      <Select label="Colour by" value={resource} options={resources.map((name) => [name, resourceName(name)])} onChange={(colour) => go(linkWith({ colour }))} />
    </>
  );
}

export function Pending({ query }: { query: Query<ExplainResponse> }) {
  return (
    <Panel title="Pending, by cause">
      <Answer to={query}>
        {({ pending }) => pending.length === 0 ? <p class="tone good"><Icon name="good" />No pod is pending.</p> : (
          <div><ByCause groups={pending} linkOf={explaining} /></div>
        )}
      </Answer>
    </Panel>
  );
}
