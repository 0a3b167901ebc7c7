// The changes of a what-if. The address holds each as "ACTION:TARGET" or "ACTION:TARGET:COUNT".
import { Code, ConnectError, type ChangeSchema, type MessageInitShape, type NodeSummary } from "@berthproject/client";
import { useState } from "preact/hooks";

import { count, natural, parseRef, ZONE } from "../format";
import { Button, Icon, Select } from "../parts/basics";
import { useWorkloads } from "../parts/chooser";
import { go, linkWith } from "../route";

interface Action {
  title: string;
  /** What its target is called, and where suggestions for it come from. */
  target: "Nodes with" | "Node" | "Like" | "Workload";
  count?: { label: string; least: number };
  words(target: string, n: number): string;
  change(target: string, n: number): MessageInitShape<typeof ChangeSchema>["change"];
}

const actions = new Map<string, Action>([
  ["fail", {
    title: "Fail a zone, or other nodes",
    target: "Nodes with",
    words: (selector) => `Fail ${selector.replace(`${ZONE}=`, "zone ")}`,
    change: (selector) => ({ case: "failNodes", value: { selector } }),
  }],
  ["drain", {
    title: "Drain a node",
    target: "Node",
    words: (node) => `Drain ${node}`,
    change: (node) => ({ case: "drainNodes", value: { names: [node] } }),
  }],
  ["add", {
    title: "Add nodes",
    target: "Like",
    count: { label: "How many", least: 1 },
    words: (node, n) => `Add ${count(n, "node")} like ${node}`,
    change: (node, n) => ({ case: "addNodes", value: { template: { case: "like", value: node }, count: n } }),
  }],
  ["scale", {
    title: "Scale a workload",
    target: "Workload",
    count: { label: "Replicas", least: 0 },
    words: (workload, n) => `Scale ${parseRef(workload).name} to ${n}`,
    change: (workload, n) => ({ case: "scale", value: { workload: parseRef(workload), replicas: n } }),
  }],
]);

function parse(step: string) {
  const [, name = "", target = "", digits] = /^(\w+):(.+?)(?::(\d{1,6}))?$/.exec(step) ?? [];
  const action = actions.get(name);
  return action && Boolean(action.count) === Boolean(digits) ? { action, target, n: Number(digits) } : undefined;
}

export function changeOf(step: string): MessageInitShape<typeof ChangeSchema> {
  const parsed = parse(step);
  if (!parsed) throw new ConnectError(`"${step}" is not a change that the console knows`, Code.InvalidArgument);
  return { change: parsed.action.change(parsed.target, parsed.n) };
}

export function wordsOf(step: string) {
  const parsed = parse(step);
  return parsed?.action.words(parsed.target, parsed.n) ?? step;
}

export const zoneSelectors = (nodes: NodeSummary[]) =>
  [...new Set(nodes.flatMap((node) => node.labels[ZONE] ?? []))].sort(natural).map((zone) => `${ZONE}=${zone}`);

export function Scenario({ steps, nodes }: { steps: string[]; nodes: NodeSummary[] }) {
  const [name, setName] = useState("fail");
  const action = actions.get(name)!;
  const workloads = useWorkloads(["Deployment", "StatefulSet"]).data?.names ?? [];
  const suggestions = action.target === "Workload" ? workloads : action.target === "Nodes with" ? zoneSelectors(nodes) : nodes.slice(0, 500).map((node) => node.name);
  const add = (event: Event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const step = [name, ...[...new FormData(form).values()].map((value) => String(value).trim())].join(":");
    form.reset();
    go(linkWith({ do: [...steps, step] }));
  };
  return (
    <section class="panel scenario" aria-label="Changes">
      <div class="row">
        <Select label="Change" value={name} options={[...actions].map(([value, { title }]) => [value, title])} onChange={setName} />
        <form class="row" onSubmit={add} key={name}>
          <label class="field inline">
            <span>{action.target}</span>
            <input name="target" class="wide" list="targets" required placeholder={suggestions[0]} spellcheck={false} autocomplete="off" />
          </label>
          <datalist id="targets">{suggestions.map((value) => <option value={value} />)}</datalist>
          {action.count && (
            <label class="field inline"><span>{action.count.label}</span><input name="count" type="number" required min={action.count.least} max={150000} /></label>
          )}
          <Button primary submit>Add the change</Button>
        </form>
      </div>
      {steps.length > 0 && (
        <ul class="row">
          {steps.map((step, i) => (
            <li class="step">{wordsOf(step)}<a href={linkWith({ do: steps.toSpliced(i, 1) })} aria-label={`Remove: ${wordsOf(step)}`}><Icon name="close" /></a></li>
          ))}
        </ul>
      )}
    </section>
  );
}
