// The frame of the views that are about one workload.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { refText } from "../format";
import { useQuery } from "../query";
import { go, linkTo, parameter } from "../route";
import { berth, isDenied } from "../session";
import { currentSubject, keep, type Subject } from "../subject";
import { Answer, Button, Empty, Few, Heading, Name, Panel } from "./basics";

/** Lists the first workloads of some kinds, as suggestions. Any other can be typed. */
export function useWorkloads(kinds: string[]) {
  return useQuery([kinds], async ({ view, options }) => {
    const pages = await Promise.all(kinds.map((kind) => berth.inventory.list({ kind, pageSize: 200, ...view }, options)));
    return { revision: pages[0]!.revision, names: pages.flatMap((page) => page.objects.map((object) => refText(object.ref))) };
  });
}

interface Props {
  view: string;
  title: string;
  lead: string;
  /** What else to offer while there is no subject. */
  suggestions?: ComponentChildren;
  children: (subject: Subject) => ComponentChildren;
}

export function Chooser({ view, title, lead, suggestions, children }: Props) {
  const subject = currentSubject();
  const key = JSON.stringify(subject);
  const [editing, setEditing] = useState<string>();
  const workloads = useWorkloads(["Deployment", "StatefulSet", "DaemonSet"]);
  const choose = (event: Event) => {
    event.preventDefault();
    go(linkTo(view, { object: new FormData(event.currentTarget as HTMLFormElement).get("object") as string }));
  };
  const paste = <Paste view={view} text={subject?.text} onDone={() => setEditing(undefined)} />;

  return (
    <>
      <Heading title={title} lead={lead}>
        <form class="row" onSubmit={choose} key={key}>
          <input name="object" class="wide" list="workloads" required aria-label="Workload" placeholder="Kind/namespace/name" defaultValue={subject?.object} spellcheck={false} autocomplete="off" />
          <datalist id="workloads">{workloads.data?.names.map((name) => <option value={name} />)}</datalist>
          <Button submit>Ask</Button>
        </form>
        {subject && <Button onClick={() => setEditing(editing === key ? undefined : key)}>{subject.text ? "Edit the manifest" : "Paste a manifest"}</Button>}
      </Heading>
      {subject ? (
        <>
          {editing === key && paste}
          <div class="stack" key={key}>{children(subject)}</div>
        </>
      ) : (
        <div class="columns">
          {paste}
          <div class="stack">
            {suggestions}
            <Panel title="In the inventory">
              {isDenied(workloads.error) ? <p class="muted">This token may not list workloads. Type the name of one above.</p> : (
                <Answer to={workloads}>
                  {({ names }) => names.length === 0 ? <Empty title="No workloads">There is no Deployment, StatefulSet or DaemonSet.</Empty> : (
                    <div><Few of={names} first={8}>{(shown) => shown.map((object) => <a class="item" href={linkTo(view, { object })}><Name of={object} /></a>)}</Few></div>
                  )}
                </Answer>
              )}
            </Panel>
          </div>
        </div>
      )}
    </>
  );
}

function Paste({ view, text, onDone }: { view: string; text?: string; onDone: () => void }) {
  const submit = (event: Event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const manifest = form.querySelector("textarea")!.value;
    go(linkTo(view, new FormData(form).has("share") ? { manifest } : keep(manifest)));
    onDone();
  };
  const elsewhere = parameter("pasted") && text === undefined;
  return (
    <Panel title="Paste a manifest" hint={elsewhere ? "This address stands for a manifest that was pasted in another tab. Paste it here too." : "YAML or JSON. The server answers, and stores nothing."}>
      <form class="stack" onSubmit={submit}>
        <textarea required rows={18} aria-label="Manifest" spellcheck={false} defaultValue={text} placeholder={"apiVersion: apps/v1\nkind: Deployment\n…"} />
        <div class="row spread">
          <label class="row muted"><input type="checkbox" name="share" defaultChecked={parameter("manifest") !== undefined} />Put the manifest in the address, to share it</label>
          <Button primary submit>Ask about this</Button>
        </div>
      </form>
    </Panel>
  );
}
