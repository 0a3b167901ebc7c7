import { amount, byResource, natural, resourceName } from "../format";
import { near } from "../names";
import { useQuery } from "../query";
import { go, linkTo, linkWith } from "../route";
import { berth } from "../session";
import { changesOf } from "../steps";
import { Answer } from "./answer";
import { Few, Icon, Panel } from "./basics";
import { Meter } from "./charts";
import { DidYouMean } from "./forms";
import { allocatable, requested } from "./nodemap";

/** One of some nodes, as it is after the steps of a scenario. */
export function NodePanel({ name, among, steps = [] }: { name: string; among: string[]; steps?: string[] }) {
  const query = useQuery([name, steps], async (asking) => berth.inventory.nodes({ view: { ...asking.view, changes: await changesOf(steps, asking) }, name }, asking.options));
  const close = <a class="button quiet" href={linkWith({ node: undefined })} aria-label="Close"><Icon name="close" /></a>;
  return (
    <Panel title={name} hint={steps.length ? "After the changes." : undefined} tools={close}>
      <Answer to={query} advice={<DidYouMean names={near(name, among)} onChoose={(node) => go(linkWith({ node }))} />}>
        {({ nodes: [node] }) => node && (
          <>
            {node.outOfService && <p class="tone warn"><Icon name="warn" />Cordoned, failed or leaving</p>}
            <div class="stack tight">
              {Object.keys(node.allocatable).sort(byResource).map((resource) => (
                <Meter label={resourceName(resource)} resource={resource} requested={requested(node, resource)} allocatable={allocatable(node, resource)} />
              ))}
            </div>
            <Chips title="Taints" texts={node.taints} />
            {node.pods.length === 0 ? <p class="muted">No pod runs here.</p> : (
              <div>
                <Few of={node.pods} first={8}>
                  {(shown) => (
                    <table>
                      <thead><tr><th>Pod</th><th class="number">CPU</th><th class="number">Memory</th></tr></thead>
                      <tbody>
                        {shown.map(({ pod, workload, requests, terminating }) => (
                          <tr>
                            <td><a href={linkTo("explain", { object: `Pod/${pod}`, do: steps })} title={workload}>{pod}</a>{terminating && <span class="tag">Terminating</span>}</td>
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
              <a class="button" href={linkTo("whatif", { do: [...steps, `drain:${name}`] })}>What if it is drained?</a>
              {steps.length === 0 && <a class="button" href={linkTo("history", { object: `Node/${name}` })}>Its history</a>}
            </div>
            <Chips title="Labels" texts={Object.entries(node.labels).map(([key, value]) => `${key}=${value}`).sort(natural)} />
          </>
        )}
      </Answer>
    </Panel>
  );
}

const Chips = ({ title, texts }: { title: string; texts: string[] }) =>
  texts.length === 0 ? null : <div><h3 class="small">{title}</h3><ul class="chips" aria-label={title}>{texts.map((text) => <li>{text}</li>)}</ul></div>;
