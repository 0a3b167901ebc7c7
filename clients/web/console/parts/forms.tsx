// The controls that questions are put with.
import { useId, useState } from "preact/hooks";

import { listNames } from "../names";
import { useQuery } from "../query";
import { go, linkWith, parameter } from "../route";
import { isDenied } from "../session";
import { Button } from "./basics";

/** Handles a form in the page. Its named fields come trimmed, and undefined if they are empty. */
export const onSubmit = (handle: (fields: Record<string, string | undefined>) => void) => (event: Event) => {
  event.preventDefault();
  handle(Object.fromEntries([...new FormData(event.currentTarget as HTMLFormElement)].map(([name, value]) => [name, String(value).trim() || undefined])));
};

export function Select(props: { label: string; value: string; options: (readonly [value: string, text: string])[]; onChange: (value: string) => void }) {
  return (
    <label class="field inline">
      <span>{props.label}</span>
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.options.map(([value, text]) => <option value={value}>{text}</option>)}
      </select>
    </label>
  );
}

interface SuggestProps {
  label: string;
  among?: string[];
  name?: string;
  placeholder?: string;
  required?: boolean;
  wide?: boolean;
  /** Without `onInput`, the field keeps what is typed until this changes. */
  value?: string;
  onInput?: (value: string) => void;
}

/** A field for any text, which offers the names that have it in them. */
export function Suggest({ label, among = [], wide, value = "", onInput, ...attributes }: SuggestProps) {
  const list = useId();
  const [typed, setTyped] = useState<{ over: string; text: string }>();
  if (typed && typed.over !== value) setTyped(undefined);
  const text = typed?.over === value ? typed.text : value;
  const enter = onInput ?? ((text: string) => setTyped({ over: value, text }));
  return (
    <div class="field inline">
      <label for={`${list}-field`}>{label}</label>
      <input {...attributes} id={`${list}-field`} class={wide ? "wide" : ""} list={list} value={text} onInput={(event) => enter(event.currentTarget.value)} spellcheck={false} autocomplete="off" />
      <datalist id={list}>{among.filter((name) => name.toLowerCase().includes(text.toLowerCase())).slice(0, 50).map((name) => <option value={name} />)}</datalist>
    </div>
  );
}

export const DidYouMean = ({ names, onChoose }: { names: string[]; onChoose: (name: string) => void }) =>
  names.length === 0 ? null : <div class="row choices"><span class="muted">Did you mean</span>{names.map((name) => <Button onClick={() => onChoose(name)}>{name}</Button>)}</div>;

/** Whether to count on the nodes that NodePools add. Undefined leaves it to the question. */
export const autoscale = () => ({ true: true, false: false })[parameter("autoscale") as "true" | "false"] as boolean | undefined;

/** It is not shown for a cluster that has no NodePool. */
export function Autoscale({ byDefault = false }: { byDefault?: boolean }) {
  const pools = useQuery([], (asking) => listNames(["NodePool"], asking));
  if (!pools.data?.names.length && !isDenied(pools.error)) return null;
  const choose = (on: boolean) => go(linkWith({ autoscale: on === byDefault ? undefined : String(on) }));
  return <label class="row muted"><input type="checkbox" checked={autoscale() ?? byDefault} onChange={(event) => choose(event.currentTarget.checked)} />NodePools add nodes</label>;
}
