// Nodes by group, coloured by what is requested of them. A few are drawn as cards.
// Many are cells of a grid, with one path for each colour, so that 5,000 nodes are a
// few dozen elements.
import type { NodeSummary } from "@berthproject/client";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { amount, count, groupBy, natural, percent, resourceName, shortener, sum } from "../format";
import { go } from "../route";
import { Clipped, Few } from "./basics";
import { Legend, width } from "./charts";

const MOST_CARDS = 48;

interface MapProps {
  nodes: NodeSummary[];
  /** The label key to group by. */
  by: string;
  resource: string;
  selected?: string;
  /** How many pods each node has just gained. */
  gains?: Map<string, number>;
  linkOf: (node: string) => string;
}

export const requested = (node: NodeSummary, resource: string) => Number(node.requested[resource] ?? 0);
export const allocatable = (node: NodeSummary, resource: string) => Number(node.allocatable[resource] ?? 0);

/** The fifth of its resource that a node has reached, from 0; -1 if it has none, and -2 if it is out of service. */
function level(node: NodeSummary, resource: string) {
  if (node.outOfService) return -2;
  return allocatable(node, resource) ? Math.min(4, Math.floor((5 * requested(node, resource)) / allocatable(node, resource))) : -1;
}

/** A cell's dot means a gain where there are gains, and a taint otherwise. */
const dotted = (node: NodeSummary, gains: MapProps["gains"]) => (gains ? gains.has(node.name) : node.taints.length > 0);

const lookOf = (level: number) => ["level-out", "level-none"][level + 2] ?? `level-${level}`;

function describe(node: NodeSummary, resource: string) {
  if (node.outOfService) return "Out of service";
  if (!allocatable(node, resource)) return `No ${resourceName(resource)}`;
  return `${amount(resource, requested(node, resource))} of ${amount(resource, allocatable(node, resource))} ${resource === "cpu" ? "CPU" : resource}`;
}

export function NodeMap(props: MapProps) {
  const { nodes, by, resource, gains } = props;
  const groups = useMemo(() => {
    const rank = (node: NodeSummary) => 2 * level(node, resource) + Number(dotted(node, gains));
    const ordered = nodes.length <= MOST_CARDS ? nodes : nodes.toSorted((a, b) => rank(b) - rank(a));
    return groupBy(ordered, (node) => (Object.hasOwn(node.labels, by) ? node.labels[by] : undefined))
      .sort(([a], [b]) => (a === undefined ? 1 : b === undefined ? -1 : natural(a, b)));
  }, [nodes, by, resource, gains]);
  const cards = nodes.length <= MOST_CARDS || groups.every(([, members]) => members.length <= 2);
  const shorten = useMemo(() => shortener(cards ? nodes.map(({ name }) => name) : []), [nodes, cards]);
  const pitch = nodes.length > 2500 ? 9 : nodes.length > 900 ? 11 : nodes.length > 300 ? 16 : 24;
  const levels = new Set(nodes.map((node) => level(node, resource)));

  return (
    <>
      <div class="key">
        <div class="ramp">
          {resourceName(resource)} requested
          <span>0%</span><span>{[0, 1, 2, 3, 4].map((n) => <i class={`swatch level-${n}`} />)}</span><span>100%</span>
        </div>
        <Legend
          items={[
            ...(levels.has(-1) ? [["level-none", "Has none"] as const] : []),
            ...(levels.has(-2) ? [["level-out", "Out of service"] as const] : []),
            ...(!cards && gains?.size ? [["dot", "Gains pods"] as const] : []),
            ...(!cards && !gains && nodes.some((node) => node.taints.length) ? [["dot", "Tainted"] as const] : []),
          ]}
        />
      </div>
      <Few of={groups} first={24}>
        {(shown) => (
          <div class="map">
            {shown.map(([value, members]) => {
              const serving = members.filter((node) => !node.outOfService);
              const has = sum(serving, (node) => allocatable(node, resource));
              const title = value === undefined ? (groups.length > 1 ? "Without the label" : "All nodes") : value || "Empty value";
              return (
                <section key={value} aria-label={title}>
                  <header>
                    <h3 class="clip" title={title}>{title}</h3>
                    <span class="muted">
                      {count(members.length, "node")}{has > 0 && ` · ${percent(sum(serving, (node) => requested(node, resource)) / has)}`}
                    </span>
                  </header>
                  {cards ? members.map((node) => <Card {...props} key={node.name} node={node} short={shorten(node.name)} />) : <Grid {...props} nodes={members} title={title} pitch={pitch} />}
                </section>
              );
            })}
          </div>
        )}
      </Few>
    </>
  );
}

function Card({ node, short, resource, selected, gains, linkOf }: MapProps & { node: NodeSummary; short: string }) {
  const gained = gains?.get(node.name);
  return (
    <a class={`node ${node.outOfService ? "out" : ""}`} href={linkOf(node.name)} aria-current={node.name === selected}>
      <span class="row spread">
        <strong><Clipped name={node.name} short={short} /></strong>
        {gained ? <span class="tag good">+{count(gained, "pod")}</span> : node.taints.length > 0 && !node.outOfService && <span class="tag" title={node.taints.join("\n")}>Tainted</span>}
      </span>
      <span class="track"><i class={lookOf(level(node, resource))} style={width(requested(node, resource), allocatable(node, resource))} /></span>
      <span class="row spread muted"><span>{describe(node, resource)}</span>{resource !== "pods" && <span>{count(requested(node, "pods"), "pod")}</span>}</span>
    </a>
  );
}

function Grid({ nodes, resource, selected, gains, linkOf, title, pitch }: MapProps & { title: string; pitch: number }) {
  const box = useRef<HTMLDivElement>(null);
  const [columns, setColumns] = useState(0);
  const [cursor, setCursor] = useState(-1);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setColumns(Math.max(1, Math.floor((entry!.contentRect.width + 1) / pitch))));
    observer.observe(box.current!);
    return () => observer.disconnect();
  }, [pitch]);

  const size = pitch - (pitch > 12 ? 2 : 1);
  const corner = (i: number) => ({ x: (i % columns) * pitch, y: Math.floor(i / columns) * pitch });
  const paths = useMemo(() => {
    const all = new Map<string, string>();
    const square = (look: string, i: number, inset: number) => {
      const { x, y } = corner(i);
      const side = size - 2 * inset;
      all.set(look, `${all.get(look) ?? ""}M${x + inset} ${y + inset}h${side}v${side}h${-side}z`);
    };
    if (!columns) return [];
    nodes.forEach((node, i) => square(lookOf(level(node, resource)), i, level(node, resource) === -1 ? 0.5 : 0));
    nodes.forEach((node, i) => {
      if (dotted(node, gains)) square(level(node, resource) > 2 ? "dot inverse" : "dot", i, Math.round(size * 0.35));
    });
    return [...all].map(([look, d]) => <path key={look} class={look} d={d} />);
  }, [nodes, resource, columns, pitch, gains]);

  const pointAt = (event: MouseEvent) => {
    const { left, top } = box.current!.getBoundingClientRect();
    const column = Math.floor((event.clientX - left) / pitch);
    const i = Math.floor((event.clientY - top) / pitch) * columns + column;
    return column < columns && nodes[i] ? i : -1;
  };
  const open = (i: number) => nodes[i] && go(linkOf(nodes[i].name));
  const onKeyDown = (event: KeyboardEvent) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -Infinity, End: Infinity }[event.key];
    if (move) setCursor((at) => Math.max(0, Math.min(nodes.length - 1, at + move)));
    else if (event.key === "Enter") open(cursor);
    else return;
    event.preventDefault();
  };

  const chosen = useMemo(() => nodes.findIndex((node) => node.name === selected), [nodes, selected]);
  const pointed = columns > 0 ? nodes[cursor] : undefined;
  const ring = (i: number) => i >= 0 && <rect class="ring" x={corner(i).x - 1} y={corner(i).y - 1} width={size + 2} height={size + 2} rx={1} />;
  return (
    <div
      ref={box} class="grid" role="application" tabIndex={0} aria-label={`Nodes of ${title}. Arrow keys move, and Enter opens one.`}
      onMouseMove={(event) => setCursor(pointAt(event))} onMouseLeave={() => setCursor(-1)} onClick={(event) => open(pointAt(event))}
      onKeyDown={onKeyDown} onFocus={() => setCursor((at) => (at < 0 ? Math.max(chosen, 0) : at))} onBlur={() => setCursor(-1)}
    >
      {columns > 0 && <svg width="100%" height={Math.ceil(nodes.length / columns) * pitch} aria-hidden="true">{paths}{ring(chosen)}{pointed && ring(cursor)}</svg>}
      <div aria-live="polite">
        {pointed && (
          <div class="tip" style={{ left: `${corner(cursor).x + size / 2}px`, top: `${corner(cursor).y}px`, "--along": percent((cursor % columns) / columns) }}>
            <strong>{pointed.name}</strong> <span>{describe(pointed, resource)} · {count(requested(pointed, "pods"), "pod")}</span>
          </div>
        )}
      </div>
    </div>
  );
}
