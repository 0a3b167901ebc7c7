// The address holds all that a view shows: #/VIEW?PARAMETERS. Being a fragment, it
// never reaches a server's log.
import { Store } from "./store";

export type Parameters = Record<string, string | number | bigint | string[] | undefined>;

export interface Route {
  view: string;
  query: URLSearchParams;
  /** The revision that every view is asked of. Zero means the latest. */
  revision: bigint;
}

function read(): Route {
  const [, view, search] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash)!;
  const query = new URLSearchParams(search);
  return { view: view || "overview", query, revision: revisionOf(query.get("revision")) };
}

export const revisionOf = (text: string | null) => (text && /^\d{1,18}$/.test(text) ? BigInt(text) : 0n);

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

function address(view: string, query: URLSearchParams, parameters: Parameters) {
  for (const [name, value] of Object.entries(parameters)) {
    query.delete(name);
    for (const item of [value ?? []].flat()) query.append(name, String(item));
  }
  const search = String(query).replace(/%2F|%3A/g, decodeURIComponent);
  return `#/${view}${search && "?"}${search}`;
}

/** The address of another view, at the same revision. */
export const linkTo = (view: string, parameters: Parameters = {}) =>
  address(view, new URLSearchParams(), { revision: route.value.revision || undefined, ...parameters });

/** The address of this view with some parameters changed or, if undefined, removed. */
export const linkWith = (parameters: Parameters) => address(route.value.view, new URLSearchParams(route.value.query), parameters);

/** To replace an address leaves no way back to it. */
export function go(link: string, how: "assign" | "replace" = "assign") {
  location[how](link);
  route.set(read());
}

export const parameter = (name: string) => route.value.query.get(name) ?? undefined;
