import type { ExplainResponse, NodesResponse, NodeSummary } from "@berthproject/client";

import { amount, byResource, count, natural, number, percent, refText, resourceName, sum, ZONE } from "../format";
import { Answer, Caveats, Empty, Few, Figure, Heading, Icon, Name, Panel, Revealed, Select } from "../parts/basics";
import { Meter, width } from "../parts/charts";
import { demonstration, severities } from "../parts/findings";
import { allocatable, NodeMap, requested } from "../parts/nodemap";
import { ByCause, podsIn } from "../parts/pending";
import { useQuery, type Query } from "../query";
import { go, linkTo, linkWith, parameter } from "../route";
import { berth } from "../session";

export const usePending = () => useQuery([], ({ view, options }) => berth.placement.explain({ view, pending: {} }, options));

export function Cluster() {
  const by = parameter("by") || ZONE;
  const resource = parameter("colour") || "cpu";
  const selected = parameter("node");
  const map = useQuery([by], async ({ view, options }) => ({ ...(await berth.inventory.nodes({ view, labelKeys: [by] }, options)), by }));
  const pending = usePending();
  const find = (event: Event) => {
    event.preventDefault();
    go(linkWith({ node: (new FormData(event.currentTarget as HTMLFormElement).get("node") as string).trim() }));
  };

  return (
    <>
      <Heading title="Cluster" lead="What each node has, what its pods request, and what is waiting.">
        <form onSubmit={find}><input name="node" type="search" required aria-label="Open a node by name" placeholder="Open a node by name" spellcheck={false} /></form>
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
                {selected && <Revealed key={selected}><Node name={selected} /></Revealed>}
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
          <div><ByCause groups={pending} linkOf={(group) => linkTo("explain", { object: `Pod/${group.pods[0]}` })} /></div>
        )}
      </Answer>
    </Panel>
  );
}

/** The audit's findings on what runs now, but would not survive a failure or a release. */
function Risks() {
  const audit = useQuery([], ({ view, options }) =>
    berth.audit.audit({ view, disable: ["all"], enable: ["single-zone", "single-node", "no-room-to-surge"] }, options),
  );
  return (
    <Panel title="Running, but at risk" tools={<a href={linkTo("audit")}>All findings</a>}>
      <Answer to={audit}>
        {({ findings, incompleteRules }) => findings.length === 0 ? (
          <p class="muted">{incompleteRules.length ? "Nothing is found, but part of the cluster could not be read." : "No workload sits in one zone or on one node, or lacks room to surge."}</p>
        ) : (
          <div>
            <Few of={findings} first={3}>
              {(shown) => shown.map((finding) => (
                <a class="item risk" href={demonstration(finding)?.link}>
                  <span class={`tone ${severities[finding.severity].tone}`}><Icon name={severities[finding.severity].tone} /></span>
                  <span><Name of={refText(finding.object)} /><span class="detail">{finding.evidence[0]}</span></span>
                </a>
              ))}
            </Few>
          </div>
        )}
      </Answer>
    </Panel>
  );
}

function Node({ name }: { name: string }) {
  const query = useQuery([name], ({ view, options }) => berth.inventory.nodes({ view, name }, options));
  const close = <a class="button quiet" href={linkWith({ node: undefined })} aria-label="Close"><Icon name="close" /></a>;
  return (
    <Panel title={name} tools={close}>
      <Answer to={query}>
        {({ nodes: [node] }) => node && (
          <>
            {node.outOfService && <p class="tone warn"><Icon name="warn" />Cordoned, failed or leaving</p>}
            <div class="stack tight">
              {Object.keys(node.allocatable).sort(byResource).map((resource) => (
                <Meter label={resourceName(resource)} resource={resource} requested={requested(node, resource)} allocatable={allocatable(node, resource)} />
              ))}
            </div>
            <Chips title="Taints" texts={node.taints} />
            <Chips title="Labels" texts={Object.entries(node.labels).map(([key, value]) => `${key}=${value}`).sort(natural)} />
            {node.pods.length === 0 ? <p class="muted">No pod runs here.</p> : (
              <div>
                <Few of={node.pods} first={8}>
                  {(shown) => (
                    <table>
                      <thead><tr><th>Pod</th><th class="number">CPU</th><th class="number">Memory</th></tr></thead>
                      <tbody>
                        {shown.map(({ pod, workload, requests, terminating }) => (
                          <tr>
                            <td><a href={linkTo("explain", { object: `Pod/${pod}` })} title={workload}>{pod}</a>{terminating && <span class="tag">Terminating</span>}</td>
                            <td class="number">{amount("cpu", requests.cpu)}</td>
                            <td class="number">{amount("memory", requests.memory)}</td>
                          </tr>
                        ))}
                      </tbody>
                    </table>
                  )}
                </Few>
              </div>
            )}
            <div class="row">
              <a class="button" href={linkTo("whatif", { do: `drain:${name}` })}>What if it is drained?</a>
              <a class="button" href={linkTo("history", { object: `Node/${name}` })}>Its history</a>
            </div>
          </>
        )}
      </Answer>
    </Panel>
  );
}

const Chips = ({ title, texts }: { title: string; texts: string[] }) =>
  texts.length === 0 ? null : <div><h3 class="small">{title}</h3><ul class="chips" aria-label={title}>{texts.map((text) => <li>{text}</li>)}</ul></div>;
