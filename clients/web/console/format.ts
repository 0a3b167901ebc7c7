import type { ObjectRef } from "@berthproject/client";

export const ZONE = "topology.kubernetes.io/zone";

export const number = (n: number | bigint, digits: 0 | 1 | 3 = 0) => n.toLocaleString("en", { maximumFractionDigits: digits });

/** A price, in whatever currency the catalogue has. */
export const money = (n: number) => n.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: n < 1 ? 4 : 2 });

export const count = (n: number, one: string, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export const percent = (share: number) => `${number(share * 100)}%`;

/** Capitalises a first word, unless it looks like a name or a field. */
export const sentence = (text: string) => text.replace(/^[a-z](?=[a-z]*(?:,? |$))/, (first) => first.toUpperCase());

/** Words an amount of a resource: cores for CPU, and binary units for sizes. */
export function amount(resource: string, value: number | bigint = 0): string {
  let n = Number(value);
  if (resource === "cpu") return number(n / 1000, n < 10_000 ? 3 : n < 100_000 ? 1 : 0);
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) return number(n);
  let unit = "";
  for (const next of ["Ki", "Mi", "Gi", "Ti", "Pi"]) {
    if (n >= 1024) [n, unit] = [n / 1024, next];
  }
  return number(n, n < 100 ? 1 : 0) + unit;
}

const resourceNames = new Map([["cpu", "CPU"], ["memory", "Memory"], ["pods", "Pods"], ["ephemeral-storage", "Storage"]]);

export const resourceName = (resource: string) => resourceNames.get(resource) ?? resource;

/** Puts CPU, memory and pods before the rest. */
export function byResource(a: string, b: string) {
  const rank = (resource: string) => ["pods", "memory", "cpu"].indexOf(resource);
  return rank(b) - rank(a) || natural(a, b);
}

export const natural = new Intl.Collator("en", { numeric: true }).compare;

/** "a, b, c and 4 more" */
export const some = (names: string[], most = 3, total = names.length) =>
  names.slice(0, most).join(", ") + (total > most ? ` and ${number(total - most)} more` : "");

export type Ref = Pick<ObjectRef, "kind" | "namespace" | "name">;

/** "Kind/namespace/name", or "Kind/name" for a cluster-wide object. */
export const refText = (ref?: Ref) => [ref?.kind, ref?.namespace, ref?.name].filter(Boolean).join("/");

export function parseRef(text: string): Ref {
  const [kind = "", ...rest] = text.trim().split("/");
  return { kind, namespace: rest.length > 1 ? rest.shift()! : "", name: rest.join("/") };
}

/** "namespace/name" */
export const pathOf = (object: string) => object.slice(object.indexOf("/") + 1);

/** Writes a command so that a POSIX shell reads back the same words. */
export const shell = (words: string[]) =>
  words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");

/** Gathers items under their keys, in the order that the keys first appear. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): [K, T[]][] {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups];
}

export const sum = <T>(items: T[], value: (item: T) => number) => items.reduce((total, item) => total + value(item), 0);

const LONG_NAME = 20;

/** Returns what shortens a long name by the ending that most of some names share, such as a domain. */
export function shortener(names: string[]): (name: string) => string {
  const endings = (name: string) => [...name.matchAll(/[.-]/g)].map(({ index }) => name.slice(index));
  const [all, counts] = [new Set(names), new Map<string, number>()];
  for (const ending of [...all].flatMap(endings)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  const [shared = ""] = [...counts].filter(([, n]) => n > 1 && 2 * n > all.size).map(([ending]) => ending).sort((a, b) => b.length - a.length);
  return (name) => (shared && name.length > LONG_NAME && name.endsWith(shared) ? name.slice(0, -shared.length) + (shared.startsWith(".") ? "" : "…") : name);
}
