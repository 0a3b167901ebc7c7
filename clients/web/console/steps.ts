// The changes of a scenario. The address holds each as "ACTION:TARGET" or "ACTION:TARGET:COUNT".
import { Code, ConnectError, type ChangeSchema, type MessageInitShape, type Purchase } from "@berthproject/client";

import { count, parseRef, ZONE } from "./format";
import type { Pasted } from "./manifest";
import { findNodes, findWorkload } from "./names";
import type { Asking } from "./query";
import { route } from "./route";
import { keep, kept, manifestOf } from "./subject";

export type Changes = MessageInitShape<typeof ChangeSchema>[];

interface Action {
  counted?: true;
  words(target: string, n: number): string;
  change(target: string, n: number, asking: Asking): Promise<Changes[number]["change"]>;
}

const nodeWords = (selector: string) => selector.replace(`${ZONE}=`, "zone ");

const actions = new Map<string, Action>([
  ["fail", {
    words: (nodes) => `Fail ${nodeWords(nodes)}`,
    change: async (nodes, _, asking) => ({ case: "failNodes", value: { selector: await findNodes(nodes, asking) } }),
  }],
  ["drain", {
    words: (nodes) => `Drain ${nodeWords(nodes)}`,
    change: async (nodes, _, asking) => ({ case: "drainNodes", value: { selector: await findNodes(nodes, asking) } }),
  }],
  ["add", {
    counted: true,
    words: (node, n) => `Add ${count(n, "node")} like ${node}`,
    change: async (node, n, asking) => ({ case: "addNodes", value: { template: { case: "like", value: await findNodes(node, asking) }, count: n } }),
  }],
  ["new", {
    counted: true,
    words: (json, n) => `Add ${count(n, "node")} ${kindOfNode(json)}`,
    change: async (text, n) => ({ case: "addNodes", value: { template: { case: "manifest", value: manifestOf({ text, namespace: "" }) }, count: n } }),
  }],
  ["scale", {
    counted: true,
    words: (workload, n) => `Scale ${workload.split("/").at(-1)} to ${n}`,
    change: async (workload, n, asking) => ({ case: "scale", value: { workload: parseRef(await findWorkload(workload, asking)), replicas: n } }),
  }],
  ["apply", {
    words: () => "Apply the pasted manifest",
    change: async (target) => {
      const [namespace = "", id] = target.split("/");
      const text = kept(id);
      if (text === undefined) throw new ConnectError("The manifest to apply was pasted in another tab.", Code.InvalidArgument);
      return { case: "apply", value: manifestOf({ text, namespace }) };
    },
  }],
]);

/** "of type m6i.xlarge in eu-west-1a", from a Node's JSON. */
function kindOfNode(json: string) {
  try {
    const { name, labels = {} } = JSON.parse(json).metadata;
    const type = labels["node.kubernetes.io/instance-type"];
    return `${type ? `of type ${type}` : `like ${name}`}${labels[ZONE] ? ` in ${labels[ZONE]}` : ""}`;
  } catch {
    return "from a manifest"; // the server says what is wrong with it
  }
}

function parse(step: string) {
  const [, name = "", target = "", digits] = /^(\w+):(.+?)(?::(\d{1,6}))?$/s.exec(step) ?? [];
  const action = actions.get(name);
  return action && Boolean(action.counted) === Boolean(digits) ? { action, target, n: Number(digits) } : undefined;
}

export const currentSteps = () => route.value.query.getAll("do");

export async function changesOf(steps: string[], asking: Asking): Promise<Changes> {
  const changes: Changes = [];
  for (const step of steps) {
    const parsed = parse(step);
    if (!parsed) throw new ConnectError(`"${step}" is not a change that the console knows`, Code.InvalidArgument);
    changes.push({ change: await parsed.action.change(parsed.target, parsed.n, asking) });
  }
  return changes;
}

export function wordsOf(step: string) {
  const parsed = parse(step);
  return parsed?.action.words(parsed.target, parsed.n) ?? step;
}

export const buying = ({ manifest, count }: Purchase) => `new:${manifest}:${count}`;

export const applying = ({ text, namespace }: Pasted) => `apply:${namespace}/${keep(text)}`;

export const applies = (step: string) => step.startsWith("apply:");
