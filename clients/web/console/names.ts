// Finds the workload or the nodes that somebody means by a short name.
import { Code, ConnectError, type NodeSummary } from "@berthproject/client";

import { natural, parseRef, refText, ZONE } from "./format";
import { home } from "./memory";
import { useQuery, type Asking } from "./query";
import { berth, isDenied } from "./session";

const workloadKinds = ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"];

/** The labels by which clusters name a pool of nodes. */
const poolKeys = ["karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "pool"];

/** Lists every object of some kinds, as "Kind/namespace/name". */
export async function listNames(kinds: string[], { view, options }: Asking) {
  const names: string[] = [];
  let { revision } = view;
  for (const kind of kinds) {
    let pageToken = "";
    do {
      const page = await berth.inventory.list({ kind, refsOnly: true, pageSize: 5000, revision, pageToken }, options);
      names.push(...page.objects.map(({ ref }) => refText(ref)));
      [revision, pageToken] = [page.revision, page.nextPageToken];
    } while (pageToken);
  }
  return { revision, names };
}

export const useWorkloads = () => useQuery([], (asking) => listNames(workloadKinds, asking));

/** A hand-written inventory may have no Namespace for its workloads. */
export async function listNamespaces(asking: Asking) {
  const { revision, names } = await listNames(["Namespace", ...workloadKinds], asking);
  return { revision, names: [...new Set(names.map(parseRef).map(({ namespace, name }) => namespace || name))].sort(natural) };
}

export const useNamespaces = () => useQuery([], listNamespaces).data?.names ?? [];

/** Even a caller who may not read an object may ask about none of its replicas. */
async function exists(object: string, { view, options }: Asking) {
  try {
    await berth.placement.schedule({ view, workload: { objects: [parseRef(object)], replicas: 0 } }, options);
    return true;
  } catch (error) {
    if ([Code.NotFound, Code.InvalidArgument].includes(ConnectError.from(error).code)) return false;
    throw error;
  }
}

/** Takes "api", "shop/api" or "deploy/api" for the one workload or pod that it can mean. */
export async function findWorkload(typed: string, asking: Asking): Promise<string> {
  const [name = "", scope, ...rest] = typed.trim().split("/").reverse();
  if (rest.length > 0) return typed.trim();
  const listed = await listNames(workloadKinds, asking).then(({ names }) => names.map(parseRef), (error) => (isDenied(error) ? undefined : Promise.reject(error)));
  const named = listed?.filter((ref) => ref.name === name) ?? [];
  const meant = named.filter(({ kind, namespace }) => !scope || scope === namespace || scope.toLowerCase() === kind.toLowerCase());
  if (meant.length === 1) return refText(meant[0]);
  if (meant.length > 1) throw new ConnectError(`${meant.length} workloads are called ${name}. Say which.`, Code.InvalidArgument);

  // A pod is named after its workload, and only the server knows a kind's other spellings.
  const kin = listed?.filter((ref) => name === ref.name || name.startsWith(`${ref.name}-`)).map((ref) => ref.namespace) ?? [];
  const namespaces = [...new Set([...kin.slice(0, 5), home() ?? "default"])];
  const guesses = [
    ...(scope ? [scope] : namespaces).flatMap((namespace) => [...(listed ? [] : workloadKinds), "Pod"].map((kind) => `${kind}/${namespace}/${name}`)),
    ...(scope ? namespaces.map((namespace) => `${scope}/${namespace}/${name}`) : []),
  ];
  let refusal;
  for (const guess of guesses) {
    if (await exists(guess, asking).catch((error) => (isDenied(error) ? void (refusal ??= error) : Promise.reject(error)))) return guess;
  }
  throw refusal ?? new ConnectError(`No workload or pod is called ${typed.trim()}.`, Code.NotFound);
}

export const listNodes = ({ view, options }: Asking) => berth.inventory.nodes({ view, labelKeys: [ZONE, ...poolKeys] }, options);

/** A selector for each value that some labels have. */
const selectors = (nodes: NodeSummary[], keys: string[]) =>
  keys.flatMap((key) => [...new Set(nodes.flatMap((node) => node.labels[key] ?? []))].sort(natural).map((value) => `${key}=${value}`));

export const zoneSelectors = (nodes: NodeSummary[]) => selectors(nodes, [ZONE]);

export const poolSelectors = (nodes: NodeSummary[]) => selectors(nodes, poolKeys);

/** Takes a bare word for a node, a zone, a pool, or a node without its domain. Anything else is for the server to judge. */
export async function findNodes(typed: string, asking: Asking): Promise<string> {
  if (!/^[\w.-]+$/.test(typed)) return typed;
  const { nodes } = await listNodes(asking);
  const names = nodes.map(({ name }) => name);
  if (names.includes(typed)) return typed;
  const meant = [...selectors(nodes, [ZONE, ...poolKeys]).filter((selector) => leaf(selector) === typed), ...names.filter((name) => name.startsWith(`${typed}.`))];
  if (meant.length > 1) throw new ConnectError(`${typed} may mean several sets of nodes. Say which.`, Code.InvalidArgument);
  return meant[0] ?? typed;
}

/** The name in "Kind/namespace/name", or the value in a selector. */
const leaf = (text: string) => text.trim().split(/[/=]/).at(-1)!.toLowerCase();

/** How many letters must be added, dropped or changed to make one word into another. */
function distance(a: string, b: string) {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(row[j + 1]! + 1, next[j]! + 1, row[j]! + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length]!;
}

/** The few names that are most like one which led nowhere. */
export function near(typed: string, names: string[]): string[] {
  const word = leaf(typed);
  const most = word.length < 4 ? 1 : 2;
  const gap = (name: string) => Math.min(Math.abs(name.length - word.length) > most ? Infinity : distance(word, name), name.includes(word) ? most : Infinity);
  const ranked = names.map((name) => ({ name, gap: gap(leaf(name)) })).filter(({ gap }) => gap <= most).sort((a, b) => a.gap - b.gap);
  return ranked.filter(({ name, gap }) => name !== typed && gap === ranked[0]!.gap).slice(0, 6).map(({ name }) => name);
}
