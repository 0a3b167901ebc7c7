import type { RolloutStep } from "@berthproject/client";

import { count, number, parseRef, sentence, some } from "../format";
import { Answer, Caveats, Few, Panel, Verdict } from "../parts/basics";
import { Funnel, Legend, width } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { FixItem, patchCommands, tried } from "../parts/fixes";
import { Source } from "../parts/source";
import { useQuery, type Asking } from "../query";
import { linkWith } from "../route";
import { berth } from "../session";
import { patched, workloadOf, type Subject } from "../subject";

export const Rollout = () => (
  <Chooser view="rollout" title="Rollout" lead="Whether a release would finish, step by step. An unchanged workload is restarted.">
    {(subject) => <Play subject={subject} />}
  </Chooser>
);

async function play(subject: Subject, words: string | undefined, { view, options }: Asking) {
  const original = await berth.whatIf.rollout({ view, workload: workloadOf(subject) }, options);
  const { revision } = original;
  const remedies = original.rollout?.remedies ?? [];
  const remedy = remedies.find((each) => each.description === words);
  const edited = remedy?.patch && (await patched(subject, remedy.patch, { view: { revision }, options }));
  const shown = edited ? await berth.whatIf.rollout({ view: { revision }, workload: workloadOf(edited) }, options) : original;
  return { ...shown, remedies, remedy, edited };
}

function Play({ subject }: { subject: Subject }) {
  const query = useQuery([tried()], (asking) => play(subject, tried(), asking));
  return (
    <Answer to={query}>
      {({ rollout, stall, timing, report, notes, remedies, remedy, edited, verdict, causes }) => rollout && (
        <>
          <Verdict
            of={{ verdict, causes }}
            title={`The rollout of ${parseRef(rollout.workload).name} ${rollout.completes ? `completes in ${count(rollout.steps.length, "step")}` : "stalls"}.`}
          >
            {remedy && <p>Trying a remedy: {remedy.description}. Nothing has been changed. <a href={linkWith({ try: undefined })}>Undo</a></p>}
            {stall && <p>{stall.summary}</p>}
            {rollout.completes && rollout.peakExtraPods > 0 && <p>At its peak it runs {count(rollout.peakExtraPods, "extra pod")}.</p>}
          </Verdict>
          <Caveats report={report} notes={notes} warnings={[...rollout.warnings, ...(rollout.quotaHit ? [rollout.quotaHit] : [])]} />
          <div class="columns even">
            <div class="stack">
              {rollout.steps.length > 0 && <Panel title="Steps" hint={`${sentence(timing)}.`}><Steps steps={rollout.steps} /></Panel>}
              {remedies.length > 0 && (
                <Panel title="Remedies" hint="With each, the rollout is proven to complete. The gentlest comes first.">
                  <ol class="fixes">
                    {remedies.map(({ description, patch }) => <FixItem words={description} commands={patchCommands(patch)}><strong>{sentence(description)}</strong></FixItem>)}
                  </ol>
                </Panel>
              )}
            </div>
            {stall && stall.funnel.length > 0 && <Panel title="Why the new pod waits"><Funnel explanation={stall} /></Panel>}
            {edited && <Panel title="Manifest" hint="With the remedy. What it sets is marked."><Source text={edited.text} marks={edited.changed} look="changed" /></Panel>}
          </div>
        </>
      )}
    </Answer>
  );
}

function describe({ deleted, created, waitingPods }: RolloutStep) {
  const acts = [
    deleted.length > 0 && `stops ${number(deleted.length)}`,
    created.length > 0 && `starts ${number(created.length)}${created.length < 3 ? ` on ${some([...new Set(created.map(({ node }) => node))])}` : ""}`,
    waitingPods > 0 && count(waitingPods, "pod waits", "pods wait"),
  ];
  return sentence(acts.filter(Boolean).join(", "));
}

/** A row for each step. While they are few, each pod is a block of its own. */
function Steps({ steps }: { steps: RolloutStep[] }) {
  const rows = [
    { title: "Before", text: "", pods: { dropped: steps[0]!.oldPods + steps[0]!.deleted.length } },
    ...steps.map((step, i) => ({ title: `Step ${i + 1}`, text: describe(step), pods: { dropped: step.oldPods, fresh: step.newPods, waiting: step.waitingPods } })),
  ];
  const most = Math.max(...rows.map(({ pods }) => Object.values(pods).reduce((a, b) => a + b)));
  const blocks = (look: string, pods: number) =>
    most <= 24 ? Array.from({ length: pods }, () => <i class={look} style={width(1, Math.max(most, 6))} />) : pods > 0 && <i class={look} style={width(pods, most)} />;
  return (
    <>
      <Few of={rows} first={16}>
        {(shown) => (
          <table class="steps">
            <tbody>
              {shown.map(({ title, text, pods }) => (
                <tr><th>{title}</th><td><div class="bars">{Object.entries(pods).map(([look, n]) => blocks(look, n))}</div></td><td class="muted">{text}</td></tr>
              ))}
            </tbody>
          </table>
        )}
      </Few>
      <Legend items={[["dropped", "Old pods"], ["", "New pods"], ["waiting", "New pods with no node"]]} />
    </>
  );
}
