// Finds and edits fields in YAML, keeping its comments. Judging it is the server's job.
import { isMap, isScalar, isSeq, parseAllDocuments, stringify, visit, type Document, type Node } from "yaml";

import type { Ref } from "./format";

/** Kubernetes reads YAML 1.1, where an unquoted "yes" is no string. */
const dialect = { version: "1.1" } as const;
const layout = { lineWidth: 0, flowCollectionPadding: false };

/** A span of a manifest's text, in characters. */
export type Span = [from: number, to: number];

/** Fields, with their values in JSON, that nobody wrote and that bear on no placement. */
const noise = new Set([
  "resources {}", "securityContext {}", "metadata {}", "strategy {}", 'uid ""', 'dnsPolicy "ClusterFirst"',
  'terminationMessagePath "/dev/termination-log"', 'terminationMessagePolicy "File"', "terminationGracePeriodSeconds 30",
]);

/** Writes a stored object as a person would, without its status. */
export function toYAML(json: string): string {
  const { apiVersion, kind, metadata, status: _, ...rest } = JSON.parse(json, (key, value) =>
    value === null || noise.has(`${key} ${JSON.stringify(value)}`) ? undefined : value,
  );
  return stringify({ apiVersion, kind, metadata, ...rest }, { ...dialect, ...layout });
}

/** Finds an object among documents and lists. Its namespace may be left unwritten. */
function find(documents: Document[], ref: Ref) {
  for (const document of documents) {
    const items = isMap(document.contents) ? document.contents.get("items") : undefined;
    for (const object of isSeq(items) ? items.items : [document.contents]) {
      if (!isMap(object) || object.get("kind") !== ref.kind || object.getIn(["metadata", "name"]) !== ref.name) continue;
      if ((object.getIn(["metadata", "namespace"]) ?? "default") === (ref.namespace || "default")) return { document, object };
    }
  }
  return undefined;
}

/** Splits a clause's path, such as "spec.containers[0].resources.requests[cpu]". */
export const pathSteps = (path: string) => [...path.matchAll(/\[([^\]]*)\]|([^.[]+)/g)].map((match) => match[1] ?? match[2]!);

const pointerSteps = (pointer: string) => pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

/**
 * Finds where an object sets each of some fields. A field that is not written there,
 * being a default or behind an alias, gets the nearest key that is.
 */
export function locate(text: string, ref: Ref, paths: string[][]): Span[] {
  const object = find(parseAllDocuments(text, dialect), ref)?.object;
  return paths.flatMap((steps) => {
    let node: unknown = object;
    let key: Node | undefined;
    const span = (from?: Node, to?: Node): Span[] => (from?.range && to?.range ? [[from.range[0], to.range[1]]] : []);
    for (const step of steps) {
      const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === step) : undefined;
      const items = isSeq(node) ? node.items : [];
      const item = items[step === "-" ? items.length - 1 : Number(step)] ?? items.find((it) => isMap(it) && it.get("name") === step);
      if (!pair && !item) return span(key, key);
      [key, node] = pair ? [pair.key as Node, pair.value] : [item as Node, item];
    }
    return span(key, (node as Node | null) ?? key);
  });
}

/** The server reads what begins like JSON as JSON, so an edit must not bring YAML into it. */
function isJSON({ contents }: Document) {
  const key = isMap(contents) && contents.flow && contents.items[0]?.key;
  return isScalar(key) && key.type === "QUOTE_DOUBLE";
}

/** Applies one of Berth's JSON patches to an object, and says which fields it set. */
export function patch(text: string, ref: Ref, json: string): { text: string; paths: string[][] } {
  const documents = parseAllDocuments(text, dialect);
  const found = find(documents, ref);
  if (!found) throw new Error(`The manifest has no ${ref.kind} called ${ref.name}.`);
  const { document, object } = found;
  // A patch changes one place, and not every place that shares its anchor.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document), { aliasDuplicateObjects: false }) });

  const paths = [];
  for (const operation of JSON.parse(json) as { op: string; path: string; value?: unknown }[]) {
    const steps = pointerSteps(operation.path);
    if (operation.op === "remove") {
      if (object.hasIn(steps)) object.deleteIn(steps);
      continue;
    }
    const value = document.createNode(operation.value);
    if (steps.at(-1) === "-") object.addIn(steps.slice(0, -1), value);
    else object.setIn(steps, value);
    paths.push(steps);
  }
  const texts = documents.map((each) => (isJSON(each) ? `${JSON.stringify(each, null, 2)}\n` : each.toString(layout)));
  return { text: texts.map((each, i) => (i > 0 && !/^---/m.test(each) ? `---\n${each}` : each)).join(""), paths };
}
