import { Verdict as Word, type Impact, type Loss } from "@berthproject/client";

import { count, groupBy, natural, number, pathOf, shortener, some, sum, ZONE } from "../format";
import { Answer, Caveats, failuresOf, Verdict, type Judged } from "../parts/answer";
import { Clipped, Empty, Few, Heading, Icon, Name, Panel, Prose } from "../parts/basics";
import { budgetWords } from "../parts/budgets";
import { Legend } from "../parts/charts";
import { autoscale, Autoscale, Select } from "../parts/forms";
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
  for await (const part of berth.whatIf.resilience({ view, by, assumptions: { autoscale: autoscale() } }, options)) {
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
  // Whoever the verdict counts is listed, in the matrix or not.
  const harmed = groupBy(losses.flatMap(({ domain, workloads }) => workloads.filter((impact) => impact.harmed).map((impact) => ({ domain, impact }))), ({ impact }) => impact.workload)
    .map(([, all]) => ({ ...all.reduce((a, b) => (harm(b.impact) > harm(a.impact) ? b : a)), losses: all.length }))
    .sort((a, b) => harm(b.impact) - harm(a.impact) || b.impact.replicas - a.impact.replicas);
  const budgets = groupBy(losses.flatMap(({ domain, budgets }) => budgets.map((budget) => ({ domain, budget }))), ({ budget }) => budgetWords(budget))
    .map(([words, all]) => `Without ${all[0]!.domain}${all.length > 1 ? ` or ${all.length > 2 ? `any of ${number(all.length - 1)} others` : all[1]!.domain}` : ""}, ${words}.`);
  const bought = losses.filter(({ growth }) => growth?.add.length).length;
  return { revision, report, judged, by, domains: losses.length, columns, rows, budgets, harmed, bought, shorten: shortener(losses.map(({ domain }) => domain)) };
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
        <Autoscale />
        <Select label="Fail each" value={by} options={[...new Set([...zones, "node", by, ...keys])].map((key) => [key, nameOf(key)])} onChange={(by) => go(linkWith({ by }))} />
      </Heading>
      {isDenied(cluster.error) ? <Survey by={by} /> : (
        <Answer to={cluster}>{({ nodes }) => (nodes.length === 0 ? <Empty title="There are no nodes to fail" /> : <Survey by={by} />)}</Answer>
      )}
    </>
  );
}

const failing = (by: string, domain: string) => linkTo("whatif", { do: `fail:${by === "node" ? domain : `${by}=${domain}`}` });

type Surveyed = Awaited<ReturnType<typeof survey>>;

function Summary({ by, domains, harmed, judged, bought }: Surveyed) {
  const names = (test: (harm: number) => boolean) => some(harmed.filter(({ impact }) => test(harm(impact))).map(({ impact }) => pathOf(impact.workload)));
  const [out, short] = [names((n) => n > 2), names((n) => n <= 2)];
  const failures = failuresOf(judged);
  const title = out ? `Losing one ${nameOf(by)} can take down every replica of ${out}.`
    : short ? `Losing one ${nameOf(by)} can leave ${short} short of replicas.`
    : failures || `Every workload outlives the loss of any one ${nameOf(by)}.`;
  return (
    <Verdict of={judged} title={title}>
      {out && short && <p>It can leave {short} short of replicas.</p>}
      {failures && failures !== title && <p>Added up over {count(domains, "separate loss", "separate losses")}: {failures}</p>}
      {bought > 0 && <p>After {count(bought, "failure")}, this counts on nodes that NodePools add.</p>}
    </Verdict>
  );
}

const outageOf = ({ heals, healSeconds }: Impact) =>
  heals ? `It heals by itself, but is down for up to ${count(Math.ceil(Number(healSeconds) / 60), "minute")}, and then until its replacements are ready.` : "";

const Harmed = ({ by, harmed }: Surveyed) => (
  <Panel title="Workloads that are harmed" hint={`${count(harmed.length, "workload")}, each with its worst loss.`}>
    <Few of={harmed} first={6}>
      {(shown) => shown.map(({ domain, impact, losses }) => (
        <a class="item" href={failing(by, domain)}>
          <span>
            <Name of={impact.workload} />
            <span class="detail">
              Without {domain}, {number(impact.lost)} of {number(impact.replicas)} down. {losses > 1 && `${count(losses - 1, "other loss harms", "other losses harm")} it too. `}
              <Prose text={impact.why || outageOf(impact)} />
            </span>
          </span>
          <span class={`tag ${harm(impact) > 2 ? "bad" : "warn"}`}>{fateOf(impact)}</span>
        </a>
      ))}
    </Few>
  </Panel>
);

function Survey({ by }: { by: string }) {
  const query = useQuery([by, autoscale()], (asking) => survey(by, asking));
  return (
    <Answer to={query}>
      {(surveyed) => surveyed.rows.length === 0 ? <Empty title="Nothing would be lost">No workload runs on these nodes.</Empty> : (
        <>
          <Summary {...surveyed} />
          <Caveats report={surveyed.report} warnings={surveyed.budgets} />
          {surveyed.harmed.length > 0 && <Harmed {...surveyed} />}
          <Matrix {...surveyed} />
        </>
      )}
    </Answer>
  );
}

const Matrix = ({ by, domains, columns, rows, shorten }: Surveyed) => (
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
                    <a href={failing(by, domain)}><Clipped name={domain} short={shorten(domain)} /></a>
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
);

const fateOf = (impact: Impact) => (impact.replaced < impact.lost ? `${number(impact.lost - impact.replaced)} not replaced` : harm(impact) > 2 ? "Out until replaced" : "Replaced");

function Cell({ impact }: { impact?: Impact }) {
  if (!impact) return <td class="muted">Unaffected</td>;
  const { lost, replicas } = impact;
  const level = harm(impact);
  return (
    <td class={looks[level]}>
      <strong><Icon name={level > 2 ? "bad" : level === 2 ? "warn" : "good"} />{number(lost)} of {number(replicas)}</strong>
      <span class="detail">{fateOf(impact)}</span>
    </td>
  );
}
