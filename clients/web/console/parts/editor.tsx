import { useRef, useState } from "preact/hooks";

import type { Pasted } from "../manifest";
import { home, recall, remember, useRemembered } from "../memory";
import { useNamespaces } from "../names";
import { parameter } from "../route";
import { Button, Panel } from "./basics";
import { onSubmit, Suggest } from "./forms";

/** The subject beside which the editor was last typed in, if that text is yet to be sent. */
export const unsentBeside = () => (recall("unsent") === undefined ? undefined : recall("unsent beside"));

/** Reads a file as the server would: UTF-8, or UTF-16 with a byte-order mark. */
async function textOf(file: File) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes).replaceAll("\r\n", "\n");
}

interface Props {
  title: string;
  /** The manifest that is being asked about, and what stands for the subject. */
  current?: Pasted;
  beside: string;
  onSend: (manifest: Pasted, shared: boolean) => void;
}

/** Takes a manifest by typing, pasting or dropping. What has not been sent is there in every view. */
export function Editor({ title, current, beside, onSend }: Props) {
  const [unsent, setUnsent] = useRemembered("unsent");
  const [unsentNamespace, setNamespace] = useRemembered("unsent namespace");
  const [text, namespace] = [unsent ?? current?.text ?? "", unsentNamespace ?? current?.namespace ?? home() ?? "default"];
  const [unread, setUnread] = useState(false);
  const [gutter, picker] = [useRef<HTMLPreElement>(null), useRef<HTMLInputElement>(null)];
  const namespaces = useNamespaces();

  const write = (next: string) => {
    remember("unsent beside", beside);
    setUnsent(next);
    setUnread(false);
  };
  const discard = () => {
    setUnsent(undefined);
    setNamespace(undefined);
  };
  const open = (files: FileList) =>
    Promise.all([...files].map(textOf)).then((texts) => write(texts.join("\n---\n")), () => setUnread(true));
  const drop = (event: DragEvent) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    void open(event.dataTransfer.files);
  };
  const send = onSubmit(({ share }) => {
    onSend({ text, namespace: namespace.trim() || "default" }, share !== undefined);
    discard();
  });

  const elsewhere = parameter("pasted") && !current;
  const hint = elsewhere ? "This address stands for a manifest that was pasted in another tab. Paste it here too."
    : unsent ? "This text has not been sent yet."
    : "YAML or JSON, pasted or dropped here. The server answers, and stores nothing.";
  const tools = (
    <>
      {unsent && <Button quiet onClick={discard}>Discard</Button>}
      <Button onClick={() => picker.current!.click()}>Open files</Button>
      <input ref={picker} type="file" multiple hidden onChange={({ currentTarget }) => open(currentTarget.files!).then(() => (currentTarget.value = ""))} />
    </>
  );
  return (
    <Panel title={title} hint={hint} tools={tools}>
      <form class="stack" onSubmit={send} onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        <div class="editor">
          <pre ref={gutter} aria-hidden="true">{text.split("\n").map((_, i) => i + 1).join("\n")}</pre>
          <textarea
            required rows={16} aria-label="Manifest" spellcheck={false} value={text} placeholder={"apiVersion: apps/v1\nkind: Deployment\n…"}
            onInput={(event) => write(event.currentTarget.value)} onScroll={(event) => (gutter.current!.scrollTop = event.currentTarget.scrollTop)}
          />
        </div>
        {unread && <p class="tone bad" role="alert">That could not be read. Give the files, and not their folder.</p>}
        <div class="row spread">
          <Suggest label="Namespace" among={namespaces} value={namespace} onInput={setNamespace} />
          <label class="row muted"><input type="checkbox" name="share" defaultChecked={parameter("manifest") !== undefined} />Put the manifest in the address, to share it</label>
          <Button primary submit>Ask about this</Button>
        </div>
      </form>
    </Panel>
  );
}
