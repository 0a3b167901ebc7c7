import type { Patch } from "@berthproject/client";
import type { ComponentChildren } from "preact";

import { shell } from "../format";
import { linkWith, parameter } from "../route";

/**
 * The fix that the address asks to try. It goes by its words, as its place in the
 * list may change with the inventory.
 */
export const tried = () => parameter("try");

/** The commands that make a patch for real. One to a pasted manifest has none. */
export function patchCommands(patch?: Patch): string[][] {
  if (!patch?.target || patch.submitted || patch.recreate) return [];
  const { kind, namespace, name } = patch.target;
  return [
    ["kubectl", "patch", kind.toLowerCase(), name, "-n", namespace, "--type=json", "-p", patch.json],
    ...(patch.stalePod ? [["kubectl", "delete", "pod", patch.stalePod, "-n", namespace]] : []),
  ];
}

/** A fix shows its commands while it is tried, or at once if it cannot be. */
export function FixItem({ words, commands, canTry = true, children }: { words: string; commands: string[][]; canTry?: boolean; children: ComponentChildren }) {
  const active = canTry && tried() === words;
  const verb = active ? "Undo" : "Try";
  return (
    <li class="fix" aria-current={active}>
      <div>{children}</div>
      {canTry && <a class="button" href={linkWith({ try: active ? undefined : words })} aria-label={`${verb}: ${words}`}>{verb}</a>}
      {(active || !canTry) && commands.length > 0 && <pre class="command" tabIndex={0} aria-label="Commands">{commands.map(shell).join("\n")}</pre>}
    </li>
  );
}
