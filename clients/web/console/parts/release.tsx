// The gate's answer: a verdict for a release, and one for each of its workloads.
import { GateChange, Verdict as Word, type GateResponse, type GateWorkload } from "@berthproject/client";

import { count, pathOf, some } from "../format";
import type { Pasted } from "../manifest";
import { go, linkTo } from "../route";
import { live } from "../session";
import { applying } from "../steps";
import { MANIFEST } from "../subject";
import { Caveats, Verdict } from "./answer";
import { Button, Few, Icon, Name, Panel, Prose, type Tone } from "./basics";
import { BestFix, commandLine, Commands } from "./fixes";
import { Grown } from "./growth";

const marks: Record<Word, { name: string; tone: Tone }> = {
  [Word.YES]: { name: "Pass", tone: "good" },
  [Word.NO]: { name: "Fail", tone: "bad" },
  [Word.UNKNOWN]: { name: "Unknown", tone: "warn" },
  [Word.UNSPECIFIED]: { name: "Unknown", tone: "warn" },
};

const changes: Record<GateChange, string> = {
  [GateChange.UNSPECIFIED]: "Changed",
  [GateChange.NEW]: "New",
  [GateChange.UPDATED]: "Updated",
  [GateChange.SCALED]: "Scaled",
  [GateChange.UNCHANGED]: "Unchanged",
  [GateChange.HOOK]: "A hook",
  [GateChange.SKIPPED]: "Skipped",
  [GateChange.PRUNED]: "Pruned",
  [GateChange.AFFECTED]: "Not in the release",
};

function titleOf({ verdict, workloads }: GateResponse) {
  const failing = workloads.filter((workload) => workload.verdict === Word.NO).map(({ name }) => pathOf(name));
  const judged = workloads.filter(({ change }) => change !== GateChange.SKIPPED).length;
  if (verdict === Word.NO) return `The release fails${failing.length ? ` for ${some(failing)}` : ""}.`;
  if (verdict === Word.UNKNOWN) return "Nothing is shown to fail.";
  return judged ? `The release passes: ${count(judged, "workload")} judged, and none would suffer.` : "The release passes, but has no workload to judge.";
}

/** Leads to where a manifest's stranded pods are explained, and given nodes. */
export const ApplyInScenario = ({ pasted }: { pasted: Pasted }) =>
  live.value.confined ? null : <Button onClick={() => go(linkTo("whatif", { do: applying(pasted) }))}>Apply it in a what-if</Button>;

export const Release = ({ gate, pasted, lead }: { gate: GateResponse; pasted: Pasted; lead?: string }) => (
  <>
    <Verdict of={gate} title={titleOf(gate)}>
      {lead && <p>{lead}</p>}
      {gate.verdict === Word.NO && <ApplyInScenario pasted={pasted} />}
    </Verdict>
    <Caveats report={gate.report} notes={gate.notes} />
    {gate.workloads.length > 0 && (
      <Panel title="Workloads">
        <Few of={gate.workloads} first={20}>{(shown) => <ul>{shown.map((workload) => <Judged workload={workload} />)}</ul>}</Few>
      </Panel>
    )}
    <Grown growth={gate.growth} />
  </>
);

function Judged({ workload: { name, verdict, change, pods, source, line, findings } }: { workload: GateWorkload }) {
  const mark = change === GateChange.SKIPPED && verdict === Word.YES ? { name: "Skipped", tone: "info" as const } : marks[verdict];
  const place = source === MANIFEST ? line > 0 && `line ${line}` : source;
  return (
    <li class="judged">
      <span class={`tone ${mark.tone}`}><Icon name={mark.tone} />{mark.name}</span>
      <div class="stack tight">
        <div>
          {name.includes("/") ? <Name of={name} /> : <strong>{name}</strong>}
          <span class="detail">{[changes[change], pods > 0 && `starts ${count(pods, "pod")}`, place].filter(Boolean).join(" · ")}</span>
        </div>
        {findings.map(({ rule, verdict, message, fix }) => (
          <div class={verdict === Word.YES ? "muted" : ""}>
            <Prose text={message} /> <code class="muted">{rule}</code>
            {fix && <BestFix fix={fix} />}
            {fix && <Commands lines={fix.edits.flatMap((edit) => edit.commands.map(commandLine))} />}
          </div>
        ))}
      </div>
    </li>
  );
}
