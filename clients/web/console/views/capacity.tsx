import type { ZoneHeadroom } from "@berthproject/client";

import { amount, byResource, count, number, resourceName } from "../format";
import { Answer, Caveats, Few, Figure, Panel, Verdict } from "../parts/basics";
import { Funnel, Legend, width } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { useQuery } from "../query";
import { berth } from "../session";
import { workloadOf, type Subject } from "../subject";

export const Capacity = () => (
  <Chooser view="capacity" title="Capacity" lead="How many more replicas fit, counted by placing them.">
    {(subject) => <Headroom subject={subject} />}
  </Chooser>
);

function Headroom({ subject }: { subject: Subject }) {
  const query = useQuery([], ({ view, options }) => berth.whatIf.capacity({ view, workload: workloadOf(subject) }, options));
  return (
    <Answer to={query}>
      {({ replicas, limit, shares, zones, fragments, feasibleNodes, consideredNodes, report, notes, verdict, causes }) => (
        <>
          <Verdict of={{ verdict, causes }} title={replicas ? `${limit ? "" : "At least "}${count(replicas, "more replica fits", "more replicas fit")}.` : "No more replicas fit."}>
            {limit && <p>{replicas > 0 && "Then "}{limit.summary}</p>}
          </Verdict>
          <Caveats report={report} notes={notes} />
          <div class="figures">
            <Figure label="Nodes that fit one" value={number(feasibleNodes)}><span class="muted">of {number(consideredNodes)}</span></Figure>
            {shares.length > 1 && shares.map((share) => <Figure label={share.workload} value={number(share.replicas)}><span class="muted">{share.perSet} in each set</span></Figure>)}
            {shares.length === 1 && shares.map(({ surge, surgeFits }) => surge > 0 && (
              <Figure label="Surge pods that fit" value={number(surgeFits)} tone={surgeFits < surge ? "warn" : undefined}><span class="muted">of {number(surge)} that a rollout starts</span></Figure>
            ))}
            {Object.keys(fragments).sort(byResource).map((resource) => (
              <Figure label={`${resourceName(resource)} left over`} value={amount(resource, fragments[resource])}><span class="muted">on nodes with too little room</span></Figure>
            ))}
          </div>
          <div class="columns even">
            {zones.length > 0 && <Panel title="Room by zone"><Zones zones={zones} /></Panel>}
            {limit && limit.funnel.length > 0 && <Panel title="What stops the next one"><Funnel explanation={limit} /></Panel>}
          </div>
        </>
      )}
    </Answer>
  );
}

function Zones({ zones }: { zones: ZoneHeadroom[] }) {
  const most = Math.max(...zones.map(({ room, placed }) => Math.max(room, placed)));
  return (
    <>
      <Few of={zones} first={12}>
        {(shown) => (
          <table class="zones">
            <thead><tr><th>Zone</th><th /><th class="number">Placed</th><th class="number">Room</th></tr></thead>
            <tbody>
              {shown.map(({ zone, placed, room }) => (
                <tr>
                  <th>{zone || "No zone"}</th>
                  <td><div class="bars">{placed > 0 && <i style={width(placed, most)} />}{room > placed && <i class="dropped" style={width(room - placed, most)} />}</div></td>
                  <td class="number">{number(placed)}</td>
                  <td class="number muted">{number(room)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Few>
      <Legend items={[["", "Replicas placed there"], ["dropped", "Room that they cannot use"]]} />
    </>
  );
}
