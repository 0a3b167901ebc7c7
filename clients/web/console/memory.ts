// What the tab remembers until it closes or its user signs out: the token, and manifests sent or unsent.
import { useState } from "preact/hooks";

/** It also has what is too large for sessionStorage, which then does not outlast a reload. */
const memory = new Map<string, string>();

export const recall = (key: string) => memory.get(key) ?? sessionStorage.getItem(key) ?? undefined;

/** Forgets a key if there is no text. */
export function remember(key: string, text?: string) {
  memory.delete(key);
  sessionStorage.removeItem(key);
  if (text === undefined) return;
  try {
    sessionStorage.setItem(key, text);
  } catch {
    memory.set(key, text);
  }
}

export function forgetAll() {
  memory.clear();
  sessionStorage.clear();
}

/** State that outlasts its component. */
export function useRemembered(key: string): [text: string | undefined, set: (text?: string) => void] {
  const [, changed] = useState<string | object>();
  return [recall(key), (text) => (remember(key, text), changed({}))];
}

/** The namespace that a caller who is confined to some has said is theirs. */
export const home = () => recall("home");
