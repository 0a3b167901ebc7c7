// What Explain, Gate, Capacity and Rollout are asked about.
import { Code, ConnectError, type ManifestSchema, type MessageInitShape, type Patch, type WorkloadSchema } from "@berthproject/client";

import { parseRef, refText } from "./format";
import { locate, patch, toYAML, type Pasted, type Span } from "./manifest";
import { recall, remember } from "./memory";
import type { Asking } from "./query";
import { parameter, type Parameters } from "./route";
import { berth } from "./session";

/** An object of the inventory, as "Kind/namespace/name", or a manifest. */
export type Subject = { object: string; text?: undefined } | (Pasted & { object?: undefined });

/** What the server's errors and warnings call a pasted manifest. */
export const MANIFEST = "manifest";

/** Keeps a manifest for this tab, and returns what stands for it in an address. */
export function keep(text: string): string {
  const id = crypto.getRandomValues(new Uint32Array(1))[0]!.toString(36);
  remember(`pasted ${id}`, text);
  return id;
}

export const kept = (id?: string) => recall(`pasted ${id}`);

/** Reads the subject from the address. A manifest may hold secrets, so it is there only on request. */
export function currentSubject(): Subject | undefined {
  const object = parameter("object");
  const text = parameter("manifest") ?? kept(parameter("pasted"));
  return object ? { object } : text ? { text, namespace: parameter("namespace") || "default" } : undefined;
}

/** The parameters that carry the subject to another view. */
export const subjectParameters = (): Parameters => Object.fromEntries(["object", "manifest", "pasted", "namespace"].map((name) => [name, parameter(name)]));

/** The parameters that put a manifest in the subject's place. */
export const parametersOf = ({ text, namespace }: Pasted, shared = false): Parameters => ({
  object: undefined, try: undefined, replicas: undefined,
  manifest: shared ? text : undefined, pasted: shared ? undefined : keep(text), namespace: namespace === "default" ? undefined : namespace,
});

export const manifestOf = ({ text, namespace }: Pasted): MessageInitShape<typeof ManifestSchema> => ({ name: MANIFEST, namespace, content: { case: "text", value: text } });

export const workloadOf = (subject: Subject): MessageInitShape<typeof WorkloadSchema> =>
  subject.object === undefined ? { manifests: [manifestOf(subject)] } : { objects: [parseRef(subject.object)] };

/** The subject's manifest, unless the caller may not read it or it is only in a scenario. */
export async function sourceOf(subject: Subject, { view, options }: Asking): Promise<Pasted | undefined> {
  if (subject.object === undefined) return subject;
  try {
    const { object } = await berth.inventory.get({ ref: parseRef(subject.object), ...view }, options);
    return { text: toYAML(object!.json), namespace: object!.ref!.namespace };
  } catch (error) {
    if ([Code.PermissionDenied, Code.NotFound].includes(ConnectError.from(error).code)) return undefined;
    throw error;
  }
}

/** A manifest with a patch made. */
export interface Edited extends Pasted {
  changed: Span[];
  /** It is the inventory's copy, which lacks what Berth never stores. */
  stored: boolean;
}

/** Returns the manifest that a patch leads to, if its target can be read. Nothing is stored. */
export async function patched(subject: Subject, { target, json, submitted }: Patch, asking: Asking): Promise<Edited | undefined> {
  const before = await sourceOf(submitted ? subject : { object: refText(target) }, asking);
  if (!before) return undefined;
  const { text, paths } = patch(before, target!, json);
  const after = { text, namespace: before.namespace };
  return { ...after, changed: locate(after, target!, paths), stored: !submitted };
}
