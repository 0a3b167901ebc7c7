import { CostClass, type Command, type Fix, type Patch } from "@berthproject/client";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { shell } from "../format";
import { go, linkWith, parameter } from "../route";
import { parametersOf, type Edited } from "../subject";
import { Button, Panel } from "./basics";
import { Source } from "./source";

/**
 * The fix that the address asks to try. It goes by its words, as its place in the
 * list may change with the inventory.
 */
export const tried = () => parameter("try");

export const fixWords = (fix: Fix) => fix.edits.map((edit) => edit.description).join(", and ");

/** A fix in a line, never without its cost. */
export const BestFix = ({ fix }: { fix: Fix }) => <span class="detail">Best fix: {fixWords(fix)}{fix.cost && fix.costClass > CostClass.NOTHING && `. Cost: ${fix.cost}`}</span>;

/** The commands that make a patch for real. One to a pasted manifest has none. */
export function patchCommands(patch?: Patch): string[] {
  if (!patch?.target || patch.submitted || patch.recreate) return [];
  const { kind, namespace, name } = patch.target;
  return [
    ...(patch.managedBy ? [`# ${patch.managedBy} would undo this: make the change in its source too`] : []),
    shell(["kubectl", "patch", kind.toLowerCase(), name, "-n", namespace, "--type=json", "-p", patch.json]),
    ...(patch.stalePod ? [shell(["kubectl", "delete", "pod", patch.stalePod, "-n", namespace, "--wait=false"])] : []),
  ];
}

export const commandLine = (command: Command) => (command.input ? `${shell(["printf", "%s", command.input])} | ` : "") + shell(command.arguments);

export const Commands = ({ lines }: { lines: string[] }) => (lines.length === 0 ? null : <pre class="command" tabIndex={0} aria-label="Commands">{lines.join("\n")}</pre>);

/** A fix shows its commands while it is tried, or at once if it cannot be. */
export function FixItem({ words, commands, canTry = true, children }: { words: string; commands: string[]; canTry?: boolean; children: ComponentChildren }) {
  const active = canTry && tried() === words;
  const verb = active ? "Undo" : "Try";
  return (
    <li class="fix" aria-current={active}>
      <div>{children}</div>
      {canTry && <a class="button" href={linkWith({ try: active ? undefined : words })} aria-label={`${verb}: ${words}`}>{verb}</a>}
      {(active || !canTry) && <Commands lines={commands} />}
    </li>
  );
}

/** The manifest with a fix made, to ask more about or to take away. */
export function Fixed({ edited }: { edited: Edited }) {
  const [copied, setCopied] = useState<string>();
  const tools = (
    <>
      <Button onClick={() => go(linkWith(parametersOf(edited)))}>Keep it</Button>
      {isSecureContext && <Button onClick={() => navigator.clipboard.writeText(edited.text).then(() => setCopied(edited.text))}>{copied === edited.text ? "Copied" : "Copy"}</Button>}
      <a class="button" download="fixed.yaml" href={`data:application/yaml,${encodeURIComponent(edited.text)}`}>Download</a>
    </>
  );
  return (
    <Panel title="Manifest" hint="With the fix. What it sets is marked." tools={tools}>
      {edited.stored && <p class="tone warn lacks">Berth stores no env, command or args, so do not apply this copy. Put the marked lines in your own.</p>}
      <Source text={edited.text} marks={edited.changed} look="changed" />
    </Panel>
  );
}
