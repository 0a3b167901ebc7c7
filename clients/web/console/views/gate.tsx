import { Chooser } from "../parts/chooser";
import { autoscale, Autoscale, Select } from "../parts/forms";
import { Release } from "../parts/release";
import { go, linkWith, parameter } from "../route";
import { berth } from "../session";
import { workloadOf } from "../subject";

export function Gate() {
  const survive = parameter("survive") ?? "";
  const losses = new Map([[survive, survive], ["", "No loss"], ["zone", "Any zone's loss"], ["node", "Any node's loss"]]);
  const tools = (
    <>
      <Autoscale byDefault />
      <Select label="Survive" value={survive} options={[...losses].sort()} onChange={(next) => go(linkWith({ survive: next || undefined }))} />
    </>
  );
  return (
    <Chooser
      title="Gate" lead="Whether a whole release, as helm template or kustomize renders it, would run." release tools={tools} options={[survive, autoscale()]}
      ask={(subject, { view, options }) => berth.gate.gate({ view, manifests: workloadOf(subject).manifests, survive, assumptions: { autoscale: autoscale() } }, options)}
    >
      {(gate, subject) => subject.text !== undefined && <Release gate={gate} pasted={subject} />}
    </Chooser>
  );
}
