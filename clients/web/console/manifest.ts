// Finds and edits fields in YAML, keeping its comments. Judging it is the server's job.
import { isMap, isScalar, isSeq, parseAllDocuments, stringify, visit, type Document, type Node, type YAMLMap } from "yaml";

import type { Ref } from "./format";

/** Kubernetes reads YAML 1.1, where an unquoted "yes" is no string. Of a key that is given twice, the last counts. */
const dialect = { version: "1.1", uniqueKeys: false } as const;
const layout = { lineWidth: 0, flowCollectionPadding: false };

/** A manifest, and the namespace of those of its objects that name none. */
export interface Pasted {
  text: string;
  namespace: string;
}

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

/** Parses a text, less the keys that later ones override. */
function parse(text: string) {
  const documents: Document[] = parseAllDocuments(text, dialect);
  const nameOf = (key: unknown) => (isScalar(key) && typeof key.value === "string" && key.value !== "<<" ? key.value : key);
  for (const document of documents) {
    visit(document, {
      Map(_, map) {
        const last = new Map(map.items.map((pair) => [nameOf(pair.key), pair]));
        map.items = map.items.filter((pair) => last.get(nameOf(pair.key)) === pair);
      },
    });
  }
  return documents;
}

/** The objects among documents and lists, each with its name as it is written, and how many share an earlier one's document. */
function objectsIn(documents: Document[]) {
  let listed = 0;
  return documents.flatMap((document) => {
    const items = isMap(document.contents) ? document.contents.get("items") : undefined;
    return (isSeq(items) ? items.items : [document.contents]).filter((object): object is YAMLMap => isMap(object)).map((object, i) => {
      const field = (...path: string[]) => String(object.getIn(path) ?? "");
      const ref = { kind: field("kind"), namespace: field("metadata", "namespace"), name: field("metadata", "name") };
      listed += Math.sign(i);
      return { document, object, ref, generateName: field("metadata", "generateName"), items: listed };
    });
  });
}

/** The objects that leave their namespace to the caller, and seem to make pods. */
export const withoutNamespace = (text: string): Ref[] =>
  objectsIn(parse(text))
    .filter(({ object, ref }) => !ref.namespace && ["containers", "template", "jobTemplate"].some((key) => object.hasIn(["spec", key])))
    .map(({ ref, generateName }) => ({ ...ref, name: ref.name || generateName }));

/** Finds what the server calls by a name. It completes a generateName with the number of documents and list items before it. */
function find({ text, namespace }: Pasted, documents: Document[], wanted: Ref) {
  const alike = objectsIn(documents).filter(({ ref }) => ref.kind === wanted.kind && (ref.namespace || namespace) === wanted.namespace);
  const offBy = ({ object, items, generateName }: (typeof alike)[number]) =>
    Math.abs(Number(wanted.name.slice(generateName.length)) - items - [...text.slice(0, object.range![0]).matchAll(/^\uFEFF?---\s/gm)].length);
  const generated = alike.filter((found) => !found.ref.name && wanted.name.startsWith(found.generateName) && offBy(found) >= 0);
  return alike.findLast(({ ref }) => ref.name === wanted.name) ?? generated.sort((a, b) => offBy(a) - offBy(b))[0];
}

/** Splits a clause's path, such as "spec.containers[0].resources.requests[cpu]". */
export const pathSteps = (path: string) => [...path.matchAll(/\[([^\]]*)\]|([^.[]+)/g)].map((match) => match[1] ?? match[2]!);

const pointerSteps = (pointer: string) => pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

/** Follows a path as far as it is written. It ends at the field, or else at the nearest key. */
function follow(node: unknown, steps: string[]) {
  let key: Node | undefined;
  for (const step of steps) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === step) : undefined;
    const items = isSeq(node) ? node.items : [];
    const item = items[step === "-" ? items.length - 1 : Number(step)] ?? items.find((it) => isMap(it) && it.get("name") === step);
    if (!pair && !item) return { written: false, from: key, to: key };
    [key, node] = pair ? [pair.key as Node, pair.value] : [item as Node, item];
  }
  return { written: true, from: key, to: (node as Node | null) ?? key };
}

/**
 * Finds where an object sets each of some fields. A request that is not written comes from
 * its limit. Any other such field, being a default or behind an alias, gets the nearest key that is.
 */
export function locate(pasted: Pasted, ref: Ref, paths: string[][]): Span[] {
  const object = find(pasted, parse(pasted.text), ref)?.object;
  return paths.flatMap((steps): Span[] => {
    const places = [steps, ...(steps.at(-2) === "requests" ? [steps.with(-2, "limits")] : [])].map((path) => follow(object, path));
    const { from, to } = places.find(({ written }) => written) ?? places[0]!;
    return from?.range && to?.range ? [[from.range[0], to.range[1]]] : [];
  });
}

/** The server reads what begins like JSON as JSON, so an edit must not bring YAML into it. */
function isJSON({ contents }: Document) {
  const key = isMap(contents) && contents.flow && contents.items[0]?.key;
  return isScalar(key) && key.type === "QUOTE_DOUBLE";
}

/** Applies one of Berth's JSON patches to an object, and says which fields it set. */
export function patch(pasted: Pasted, ref: Ref, json: string): { text: string; paths: string[][] } {
  const documents = parse(pasted.text);
  const found = find(pasted, documents, ref);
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
