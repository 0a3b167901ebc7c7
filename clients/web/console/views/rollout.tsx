import type { RolloutStep } from "@berthproject/client";

import { count, number, pathOf, sentence, shortener } from "../format";
import { Caveats, Verdict } from "../parts/answer";
import { Few, Panel } from "../parts/basics";
import { Funnel, Legend, width } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { Fixed, FixItem, patchCommands, tried } from "../parts/fixes";
import { autoscale, Autoscale } from "../parts/forms";
import { Grown } from "../parts/growth";
import { ApplyInScenario } from "../parts/release";
import type { Asking } from "../query";
import { linkWith } from "../route";
import { berth } from "../session";
import { patched, workloadOf, type Subject } from "../subject";

export const Rollout = () => (
  <Chooser title="Rollout" lead="Whether a new template, or a restart, would roll out." tools={<Autoscale />} options={[tried(), autoscale()]} ask={play}>
    {(played, subject) => <Play {...played} subject={subject} />}
  </Chooser>
);

async function play(subject: Subject, { view, options }: Asking) {
  const [words, assumptions] = [tried(), { autoscale: autoscale() }];
  const original = await berth.whatIf.rollout({ view, workload: workloadOf(subject), assumptions }, options);
  const { revision, report } = original;
  const remedies = original.rollout?.remedies ?? [];
  const remedy = remedies.find((each) => each.description === words);
  const edited = remedy?.patch && (await patched(subject, remedy.patch, { view: { revision }, options }));
  const shown = edited ? await berth.whatIf.rollout({ view: { revision }, workload: workloadOf(edited), assumptions }, options) : original;
  return { revision, report, shown, remedies, remedy: edited && remedy, edited };
}

function Play({ subject, shown, remedies, remedy, edited }: Awaited<ReturnType<typeof play>> & { subject: Subject }) {
  const { rollout, stall, timing } = shown;
  return rollout && (
    <>
      <Verdict of={shown} title={`The rollout of ${pathOf(rollout.workload)} ${rollout.completes ? `completes in ${count(rollout.steps.length, "step")}` : "stalls"}.`}>
        {remedy && <p>Trying a remedy: {remedy.description}. Nothing has been changed. <a href={linkWith({ try: undefined })}>Undo</a></p>}
        {stall && <p>{stall.summary}</p>}
        {rollout.completes && rollout.peakExtraPods > 0 && <p>At its peak it runs {count(rollout.peakExtraPods, "extra pod")}.</p>}
        {stall && subject.text !== undefined && <ApplyInScenario pasted={subject} />}
      </Verdict>
      <Caveats report={shown.report} notes={shown.notes} warnings={[...rollout.warnings, ...(rollout.quotaHit ? [rollout.quotaHit] : [])]} />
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
          <Grown growth={shown.growth} />
        </div>
        {stall && stall.funnel.length > 0 && <Panel title="Why the new pod waits"><Funnel explanation={stall} /></Panel>}
        {edited && <Fixed edited={edited} />}
      </div>
    </>
  );
}

function describe({ deleted, created, waitingPods }: RolloutStep, shorten: (node: string) => string) {
  const acts = [
    deleted.length > 0 && `stops ${number(deleted.length)}`,
    created.length > 0 && `starts ${number(created.length)}${created.length < 3 ? ` on ${[...new Set(created.map(({ node }) => shorten(node)))].join(" and ")}` : ""}`,
    waitingPods > 0 && count(waitingPods, "pod waits", "pods wait"),
  ];
  return sentence(acts.filter(Boolean).join(", "));
}

/** A row for each step. While they are few, each pod is a block of its own. */
function Steps({ steps }: { steps: RolloutStep[] }) {
  const shorten = shortener(steps.flatMap(({ created }) => created.map(({ node }) => node)));
  const rows = [
    { title: "Before", text: "", pods: { dropped: steps[0]!.oldPods + steps[0]!.deleted.length } },
    ...steps.map((step, i) => ({ title: `Step ${i + 1}`, text: describe(step, shorten), pods: { dropped: step.oldPods, fresh: step.newPods, waiting: step.waitingPods } })),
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
