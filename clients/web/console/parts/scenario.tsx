// The form that adds a change to a scenario, and the changes so far.
import type { ConnectError, NodeSummary } from "@berthproject/client";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { useRemembered } from "../memory";
import { near, poolSelectors, useWorkloads, zoneSelectors } from "../names";
import type { Query } from "../query";
import { go, linkWith } from "../route";
import { wordsOf } from "../steps";
import { Failure } from "./answer";
import { Button, Icon } from "./basics";
import { DidYouMean, onSubmit, Select, Suggest } from "./forms";

const forms = {
  fail: { title: "Fail a zone, or other nodes", target: "Zone or nodes", count: undefined },
  drain: { title: "Drain a node", target: "Node", count: undefined },
  add: { title: "Add nodes", target: "Like", count: { label: "How many", least: 1 } },
  scale: { title: "Scale a workload", target: "Workload", count: { label: "Replicas", least: 0 } },
};

interface Entry {
  action: keyof typeof forms;
  target: string;
  count: string;
}

const stepOf = ({ action, target, count }: Entry) => [action, target.trim(), ...(forms[action].count ? [Number(count)] : [])].join(":");

/** `outcome` is the question that the steps are put to. If it refuses the one just added, that goes back into the form. */
export function Scenario({ steps, nodes, outcome }: { steps: string[]; nodes: NodeSummary[]; outcome: Query<unknown> }) {
  const [draft, setDraft] = useRemembered("unsent change");
  const entry: Entry = draft ? JSON.parse(draft) : { action: "fail", target: "", count: "" };
  const enter = (fields: Partial<Entry>) => setDraft(JSON.stringify({ ...entry, ...fields }));
  const [sent, setSent] = useState<Entry>();
  const [refusal, setRefusal] = useState<{ error: ConnectError; target: string }>();
  const panel = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    if (!sent || outcome.busy || steps.at(-1) !== stepOf(sent)) return;
    setSent(undefined);
    if (!outcome.error) return;
    setRefusal({ error: outcome.error, target: sent.target });
    enter(sent);
    go(linkWith({ do: steps.slice(0, -1) }), "replace");
  }, [sent, outcome.busy]);

  const add = (added: Entry) => {
    go(linkWith({ do: [...steps, stepOf(added)] }));
    setSent(added);
    setRefusal(undefined);
    enter({ target: "", count: "" });
  };

  const form = forms[entry.action];
  const workloads = useWorkloads().data?.names ?? [];
  const [names, groups] = [nodes.map(({ name }) => name), [...zoneSelectors(nodes), ...poolSelectors(nodes)]];
  const scalable = workloads.filter((name) => /^(Deployment|StatefulSet)\//.test(name));
  const suggestions = { fail: [...groups, ...names], drain: [...names, ...groups], add: names, scale: scalable }[entry.action];
  return (
    <section ref={panel} class="panel scenario" aria-label="Changes">
      <form class="row" onSubmit={onSubmit(() => add(entry))}>
        <Select
          label="Change" value={entry.action} options={Object.entries(forms).map(([action, { title }]) => [action, title])}
          onChange={(action) => (enter({ action: action as Entry["action"], target: "" }), setRefusal(undefined))}
        />
        <Suggest label={form.target} wide required among={suggestions} placeholder={suggestions[0]?.split("=").at(-1)} value={entry.target} onInput={(target) => enter({ target })} />
        {form.count && (
          <label class="field inline">
            <span>{form.count.label}</span>
            <input type="number" required min={form.count.least} max={150000} value={entry.count} onInput={(event) => enter({ count: event.currentTarget.value })} />
          </label>
        )}
        <Button primary submit>Add the change</Button>
      </form>
      {refusal && <Failure error={refusal.error}><DidYouMean names={near(refusal.target, suggestions)} onChoose={(target) => add({ ...entry, target })} /></Failure>}
      <Steps steps={steps} afterLast={() => panel.current!.querySelector("input")!.focus()} />
    </section>
  );
}

/** A chip for each change. When one is removed, the focus passes to the next, or else to `afterLast`. */
export function Steps({ steps, afterLast }: { steps: string[]; afterLast: () => void }) {
  const list = useRef<HTMLUListElement>(null);
  const removed = useRef<number>(undefined);
  useEffect(() => {
    if (removed.current !== undefined) list.current!.querySelectorAll("a")[Math.min(removed.current, steps.length - 1)]?.focus();
    removed.current = undefined;
  }, [steps.length]);
  const remove = (i: number) => (steps.length > 1 ? (removed.current = i) : afterLast());
  return (
    <ul ref={list} class="row">
      {steps.map((step, i) => (
        <li class="step">
          {wordsOf(step)}
          <a href={linkWith({ do: steps.toSpliced(i, 1) })} aria-label={`Remove: ${wordsOf(step)}`} onClick={() => remove(i)}><Icon name="close" /></a>
        </li>
      ))}
    </ul>
  );
}
