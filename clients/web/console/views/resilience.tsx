import { Verdict as Word, type Impact, type Loss } from "@berthproject/client";

import { count, groupBy, natural, number, parseRef, some, sum, ZONE } from "../format";
import { Answer, Caveats, Empty, failuresOf, Few, Heading, Icon, Name, Panel, Select, Verdict, type Judged } from "../parts/basics";
import { Legend } from "../parts/charts";
import { useQuery, type Asking } from "../query";
import { go, linkTo, linkWith, parameter } from "../route";
import { berth, isDenied } from "../session";

const MOST_COLUMNS = 8;

/** How badly a workload fares, from 0. */
function harm({ lost, replicas, replaced }: Impact) {
  if (lost === replicas) return replaced === 0 ? 4 : 3;
  return replaced < lost ? 2 : 1;
}

const looks = ["", "harm-moves", "harm-short", "harm-out", "harm-out"];

/** Fails each domain, and keeps the worst: a matrix of 5,000 columns is no picture. */
async function survey(by: string, { view, options }: Asking) {
  const losses: Loss[] = [];
  let judged: Judged = { verdict: Word.UNSPECIFIED, causes: [] };
  let [revision, report] = [view.revision, undefined as Parameters<typeof Caveats>[0]["report"]];
  for await (const part of berth.whatIf.resilience({ view, by }, options)) {
    losses.push(...part.losses);
    [revision, report, judged] = [part.revision, report ?? part.report, part];
  }
  const columns = losses
    .map((loss) => ({ loss, weight: sum(loss.workloads, (impact) => 10 ** harm(impact)) }))
    .sort((a, b) => b.weight - a.weight).slice(0, MOST_COLUMNS).map(({ loss }) => loss)
    .sort((a, b) => natural(a.domain, b.domain));
  const rows = groupBy(columns.flatMap(({ domain, workloads }) => workloads.map((impact) => ({ domain, impact }))), ({ impact }) => impact.workload)
    .map(([workload, cells]) => ({ workload, cells, worst: Math.max(...cells.map(({ impact }) => harm(impact))), bare: workload.startsWith("Pod/") }))
    .sort((a, b) => Number(a.bare) - Number(b.bare) || b.worst - a.worst);
  const suffering = (test: (harm: number) => boolean) =>
    [...new Set(losses.flatMap((loss) => loss.workloads.filter((impact) => impact.harmed && test(harm(impact))).map((impact) => impact.workload)))];
  const budgets = losses.flatMap(({ domain, budgets }) => budgets.map(({ name }) => `Losing ${domain} breaks the disruption budget ${name}.`));
  return { revision, report, judged, by, domains: losses.length, columns, rows, budgets, out: suffering((n) => n > 2), short: suffering((n) => n === 2) };
}

const nameOf = (key: string) => (key === ZONE ? "zone" : key);

export function Resilience() {
  const cluster = useQuery([], ({ view, options }) => berth.inventory.nodes({ view, labelKeys: [ZONE] }, options));
  const keys = cluster.data?.labelKeys ?? [ZONE];
  const zones = keys.includes(ZONE) ? [ZONE] : [];
  const by = parameter("by") || (zones[0] ?? "node");
  return (
    <>
      <Heading title="Resilience" lead="Each zone or node fails in turn. Who suffers?">
        <Select label="Fail each" value={by} options={[...new Set([...zones, "node", by, ...keys])].map((key) => [key, nameOf(key)])} onChange={(by) => go(linkWith({ by }))} />
      </Heading>
      {isDenied(cluster.error) ? <Survey by={by} /> : (
        <Answer to={cluster}>{({ nodes }) => (nodes.length === 0 ? <Empty title="There are no nodes to fail" /> : <Survey by={by} />)}</Answer>
      )}
    </>
  );
}

function Survey({ by }: { by: string }) {
  const query = useQuery([by], (asking) => survey(by, asking));
  const names = (workloads: string[]) => some(workloads.slice(0, 3).map((workload) => parseRef(workload).name), 3, workloads.length);
  return (
    <Answer to={query}>
      {({ by, domains, columns, rows, out, short, budgets, report, judged }) => rows.length === 0 ? (
        <Empty title="Nothing would be lost">No workload runs on these nodes.</Empty>
      ) : (
        <>
          <Verdict
            of={judged}
            title={out.length ? `Losing one ${nameOf(by)} can take down every replica of ${names(out)}.` : failuresOf(judged) || `Every workload outlives the loss of any one ${nameOf(by)}.`}
          >
            {short.length > 0 && <p>Left short of replicas, with nowhere to replace them: {names(short)}.</p>}
          </Verdict>
          <Caveats report={report} warnings={budgets} />
          <Panel title="Replicas that go down" hint={domains > columns.length ? `The ${columns.length} worst of ${number(domains)} failures.` : undefined}>
            <Few of={rows} first={12}>
              {(shown) => (
                <div class="scroll" tabIndex={0} role="group" aria-label="Matrix">
                  <table class="matrix" style={{ "--columns": String(columns.length) }}>
                    <thead>
                      <tr>
                        <th>Workload</th>
                        {columns.map(({ domain, nodes }) => (
                          <th>
                            <a class="clip" title={domain} href={linkTo("whatif", { do: `fail:${by === "node" ? domain : `${by}=${domain}`}` })}>{domain}</a>
                            {by !== "node" && <span class="detail">{count(nodes, "node")}</span>}
                          </th>
                        ))}
                      </tr>
                    </thead>
                    <tbody>
                      {shown.map(({ workload, cells }) => (
                        <tr><th><Name of={workload} /></th>{columns.map(({ domain }) => <Cell impact={cells.find((cell) => cell.domain === domain)?.impact} />)}</tr>
                      ))}
                    </tbody>
                  </table>
                </div>
              )}
            </Few>
            <Legend items={[["harm-out", "Every replica goes down"], ["harm-short", "Some go down, and are not all replaced"], ["harm-moves", "Some go down, and are replaced"]]} />
          </Panel>
        </>
      )}
    </Answer>
  );
}

function Cell({ impact }: { impact?: Impact }) {
  if (!impact) return <td class="muted">Unaffected</td>;
  const { lost, replicas, replaced, why } = impact;
  const level = harm(impact);
  return (
    <td class={looks[level]} title={why}>
      <strong><Icon name={level > 2 ? "bad" : level === 2 ? "warn" : "good"} />{number(lost)} of {number(replicas)}</strong>
      <span class="detail">{replaced < lost ? `${number(lost - replaced)} not replaced` : level > 2 ? "Out until replaced" : "Replaced"}</span>
    </td>
  );
}
