import type { ExplainResponse, NodeVerdict } from "@berthproject/client";

import { amount, natural, number, percent, shortener } from "../format";
import { Clipped } from "./basics";

/** A bar's width, as a share of its track. */
export const width = (part: number, whole: number) => ({ "--share": `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%` });

export const Legend = ({ items }: { items: (readonly [look: string, text: string])[] }) => (
  <ul class="legend">{items.map(([look, text]) => <li><i class={`swatch ${look}`} />{text}</li>)}</ul>
);

/** What is requested of a resource, against what there is. */
export function Meter({ label, resource, requested, allocatable }: { label: string; resource: string; requested: number; allocatable: number }) {
  return (
    <div class="meter">
      <span>{label}</span>
      <span class="muted">
        {amount(resource, requested)} of {amount(resource, allocatable)}
        {allocatable > 0 && <b>{percent(requested / allocatable)}</b>}
      </span>
      <div class="track"><i class={requested > allocatable ? "bad" : ""} style={width(requested, allocatable)} /></div>
    </div>
  );
}

/** The nodes left after each clause, with those that it takes away. */
export function Funnel({ explanation: { funnel, decision, conflicts } }: { explanation: ExplainResponse }) {
  const all = decision?.consideredNodes ?? 0;
  const conflict = conflicts.flatMap(({ clauses }) => clauses);
  return (
    <>
      <table class="funnel">
        <thead>
          <tr><th>A node must have</th><th colSpan={2}>Nodes left</th><th class="number" title="Nodes that pass this clause, whatever the others say">Alone</th></tr>
        </thead>
        <tbody>
          <tr>
            <th class="muted">Any node</th>
            <td><div class="bars"><i style={width(all, all)} /></div></td>
            <td class="number">{number(all)}</td>
            <td />
          </tr>
          {funnel.map(({ clause, remaining, passingAlone }, i) => {
            const dropped = (funnel[i - 1]?.remaining ?? all) - remaining;
            const guilty = conflict.some(({ text, path }) => text === clause?.text && path === clause.path);
            return (
              <tr>
                <th title={clause?.path || clause?.rule}>{guilty ? <mark>{clause?.text}</mark> : clause?.text}</th>
                <td>
                  <div class="bars">
                    {remaining > 0 && <i style={width(remaining, all)} />}
                    {dropped > 0 && <i class={remaining ? "dropped" : "waiting"} style={width(dropped, all)} />}
                  </div>
                </td>
                <td class={`number ${remaining ? "" : dropped ? "none" : "muted"}`}>{number(remaining)}</td>
                <td class="number muted">{number(passingAlone)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      <Legend items={[["", "Left"], ["dropped", "Ruled out"], ...(funnel.at(-1)?.remaining === 0 ? [["waiting", "The last ruled out"] as const] : [])]} />
    </>
  );
}

/** A plugin keeps its colour from one answer to the next. */
const plugins = ["TaintToleration", "NodeResourcesFit", "NodeResourcesBalancedAllocation", "PodTopologySpread", "NodeAffinity", "InterPodAffinity", "ImageLocality"];

/** Each node's score, as the sum of its plugins'. Unless all tie, those that tell no nodes apart come first, in grey. */
export function Scores({ nodes, chosen, linkOf }: { nodes: NodeVerdict[]; chosen: string; linkOf: (node: string) => string | undefined }) {
  const shorten = shortener(nodes.map(({ name }) => name));
  const names = [...new Set(nodes.flatMap((node) => Object.keys(node.scores).filter((name) => node.scores[name])))];
  const alike = (name: string) => nodes.every((node) => node.scores[name] === nodes[0]?.scores[name]);
  const shared = names.every(alike) ? [] : names.filter(alike).sort(natural);
  const series = [
    ...(shared.length ? [{ look: "series-alike", text: `The same for all: ${shared.join(", ")}`, of: shared }] : []),
    ...names.filter((name) => !shared.includes(name)).sort(natural).map((name) => ({ look: `series-${plugins.indexOf(name) + 1}`, text: name, of: [name] })),
  ];
  const best = Math.max(...nodes.map((node) => node.total));
  return (
    <>
      <table class="scores">
        <thead><tr><th>Node</th><th>Weighted scores</th><th class="number">Total</th></tr></thead>
        <tbody>
          {nodes.map((node) => (
            <tr>
              <th>
                <span>
                  <a href={linkOf(node.name)}><Clipped name={node.name} short={shorten(node.name)} /></a>
                  {node.name === chosen && <span class="tag good">Chosen</span>}
                </span>
              </th>
              <td>
                <div class="bars">
                  {series.map(({ look, text, of }) => {
                    const score = of.reduce((total, name) => total + (node.scores[name] ?? 0), 0);
                    return score > 0 && <i class={look} style={width(score, best)} title={`${text}: ${score}`}><span>{score}</span></i>;
                  })}
                </div>
              </td>
              <td class="number">{node.total}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Legend items={series.map(({ look, text }) => [look, text])} />
    </>
  );
}
