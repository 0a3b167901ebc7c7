// The workload that Explain, Capacity and Rollout are asked about.
import type { MessageInitShape, Patch, WorkloadSchema } from "@berthproject/client";

import { parseRef, refText } from "./format";
import { locate, patch, toYAML, type Span } from "./manifest";
import type { Asking } from "./query";
import { parameter, type Parameters } from "./route";
import { berth, isDenied } from "./session";

/** An object of the inventory, as "Kind/namespace/name", or a manifest. */
export type Subject = { object: string; text?: undefined } | { text: string; object?: undefined };

/** Reads the subject from the address. A manifest may hold secrets, so it is there only on request. */
export function currentSubject(): Subject | undefined {
  const object = parameter("object");
  const text = parameter("manifest") ?? sessionStorage.getItem(`pasted ${parameter("pasted")}`);
  return object ? { object } : text ? { text } : undefined;
}

/** Keeps a manifest for this tab, and returns the parameters that stand for it. */
export function keep(text: string): Parameters {
  const pasted = crypto.getRandomValues(new Uint32Array(1))[0]!.toString(36);
  sessionStorage.setItem(`pasted ${pasted}`, text);
  return { pasted };
}

/** The parameters that carry the subject to another view. */
export const subjectParameters = (): Parameters => ({ object: parameter("object"), manifest: parameter("manifest"), pasted: parameter("pasted") });

export const workloadOf = ({ object, text }: Subject): MessageInitShape<typeof WorkloadSchema> =>
  object === undefined ? { manifests: [{ name: "manifest", content: { case: "text", value: text } }] } : { objects: [parseRef(object)] };

async function textOf(subject: Subject, { view, options }: Asking): Promise<string> {
  if (subject.object === undefined) return subject.text;
  return toYAML((await berth.inventory.get({ ref: parseRef(subject.object), ...view }, options)).object!.json);
}

/** The subject's manifest, unless the caller may ask about it but not read it. */
export const readableText = (subject: Subject, asking: Asking) =>
  textOf(subject, asking).catch((error) => (isDenied(error) ? undefined : Promise.reject(error)));

/** Returns the manifest that a patch leads to, and where it differs. Nothing is stored. */
export async function patched(subject: Subject, { target, json, submitted }: Patch, asking: Asking): Promise<{ text: string; changed: Span[] }> {
  const before = await textOf(submitted ? subject : { object: refText(target) }, asking);
  const { text, paths } = patch(before, target!, json);
  return { text, changed: locate(text, target!, paths) };
}
