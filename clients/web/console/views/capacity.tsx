import type { CapacityResponse, ZoneHeadroom } from "@berthproject/client";

import { amount, byResource, count, number, pathOf, resourceName } from "../format";
import { Caveats, Verdict } from "../parts/answer";
import { Few, Figure, Panel, Table } from "../parts/basics";
import { Funnel, Legend, width } from "../parts/charts";
import { Chooser } from "../parts/chooser";
import { autoscale, Autoscale } from "../parts/forms";
import { Grown } from "../parts/growth";
import { berth } from "../session";
import { workloadOf } from "../subject";

export const Capacity = () => (
  <Chooser
    title="Capacity" lead="How many more replicas fit, counted by placing them." tools={<Autoscale />} options={[autoscale()]}
    ask={(subject, { view, options }) => berth.whatIf.capacity({ view, workload: workloadOf(subject), assumptions: { autoscale: autoscale() } }, options)}
  >
    {(capacity) => <Headroom capacity={capacity} />}
  </Chooser>
);

function Headroom({ capacity }: { capacity: CapacityResponse }) {
  const { replicas, limit, shares, zones, fragments, replicasByPreempting, replicasOverPlaceholders } = capacity;
  return (
    <>
      <Verdict of={capacity} title={replicas ? `${limit ? "" : "At least "}${count(replicas, "more replica fits", "more replicas fit")}.` : "No more replicas fit."}>
        {shares.length > 1 && <p>That is {count(capacity.sets, "whole set")}, each in the proportion of the workloads' replicas.</p>}
        {limit && <p>{replicas > 0 && "Then "}{limit.summary}</p>}
      </Verdict>
      <Caveats report={capacity.report} notes={capacity.notes} />
      <div class="figures">
        <Figure label="Nodes that fit one" value={number(capacity.feasibleNodes)}><span class="muted">of {number(capacity.consideredNodes)}</span></Figure>
        {replicasByPreempting > 0 && (
          <Figure label="More by preempting" value={number(replicasByPreempting)}>
            {replicasOverPlaceholders > 0 && <span class="muted">{number(replicasOverPlaceholders)} over placeholders</span>}
          </Figure>
        )}
        {shares.length > 1 && shares.map((share) => <Figure label={pathOf(share.workload)} value={number(share.replicas)}><span class="muted">{share.perSet} in each set</span></Figure>)}
        {shares.length === 1 && shares.map(({ surge, surgeFits }) => surge > 0 && (
          <Figure label="Surge pods that fit" value={number(surgeFits)} tone={surgeFits < surge ? "warn" : undefined}><span class="muted">of {number(surge)} that a rollout starts</span></Figure>
        ))}
        {Object.keys(fragments).sort(byResource).map((resource) => (
          <Figure label={`${resourceName(resource)} left over`} value={amount(resource, fragments[resource])}><span class="muted">on nodes with too little room</span></Figure>
        ))}
      </div>
      <div class="columns even">
        {zones.length > 0 && <Panel title="Room by zone" hint={shares.length > 1 ? "The pods of all the workloads together." : undefined}><Zones zones={zones} /></Panel>}
        {limit && limit.funnel.length > 0 && <Panel title="What stops the next one"><Funnel explanation={limit} /></Panel>}
      </div>
      {capacity.strandedDevices.length > 0 && (
        <Panel title="Stranded devices" hint="They are free, on nodes that lack something else for another replica.">
          <Table of={capacity.strandedDevices} first={6} head={["Device", "The nodes lack", "#Devices", "#Nodes"]}>
            {({ resource, lacking, devices, nodes }) => [resource, lacking.map(resourceName).join(", "), number(devices), number(nodes)]}
          </Table>
        </Panel>
      )}
      <Grown growth={capacity.growth} />
    </>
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
