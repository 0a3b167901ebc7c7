import { Code, timestampDate, Topic, type Concern, type ExplainResponse, type StandingAnswer } from "@berthproject/client";
import { useLayoutEffect } from "preact/hooks";

import { count, number, refText, ZONE } from "../format";
import { home, remember } from "../memory";
import { useNamespaces } from "../names";
import { Answer, Banner, Caveats } from "../parts/answer";
import { Button, Empty, Few, Heading, Icon, Name, Panel, Prose } from "../parts/basics";
import { Risks } from "../parts/findings";
import { onSubmit, Suggest } from "../parts/forms";
import { Plan } from "../parts/growth";
import { ByCause, explaining, lackNode, podsIn } from "../parts/pending";
import { useQuery } from "../query";
import { go, linkTo, linkWith, parameter, route } from "../route";
import { berth, isDenied, live } from "../session";
import { useStore } from "../store";

export function Overview() {
  const { confined, state } = useStore(live);
  const namespace = parameter("namespace") ?? (confined ? home() : undefined);
  const namespaces = useNamespaces();
  // A namespace may come from a link, or be typed before the token is known to be confined.
  useLayoutEffect(() => {
    if (confined) remember("home", namespace);
  }, [confined, namespace]);
  const choose = onSubmit((fields) => {
    if (!fields.namespace) remember("home");
    go(linkWith(fields));
  });
  return (
    <>
      <Heading title="Overview" lead="What needs attention now, and what will at the next failure or change.">
        <form class="row" onSubmit={choose}>
          <Suggest label="Namespace" name="namespace" among={namespaces} placeholder={confined ? "" : "all"} value={namespace} />
          <Button submit>Show</Button>
        </form>
      </Heading>
      {confined && !namespace ? (
        <Empty title="Which namespace is yours?">
          This token may ask only about some namespaces. Give one above to see what needs attention there, or
          <br /><a class="button" href={linkTo("explain")}>Explain a workload</a><a class="button" href={linkTo("gate")}>Gate a release</a>
        </Empty>
      ) : namespace && namespaces.length > 0 && !namespaces.includes(namespace) ? (
        <Empty title={`There is no namespace called ${namespace}`} />
      ) : state === "connecting" ? <Answer to={{ busy: true }}>{() => null}</Answer> : <Attention key={namespace} namespace={namespace} />}
    </>
  );
}

function Attention({ namespace }: { namespace?: string }) {
  const past = route.value.revision > 0n;
  const pending = useQuery([], ({ view, options }) => berth.placement.explain({ view, pending: { namespace } }, options));
  const standing = useQuery([], past ? undefined : async ({ options }) => ({ ...(await berth.standing.standing({ namespace, limit: 100 }, options)), revision: 0n }), 3000);
  // A caller who may only read has the pending pods from the standing answers.
  const reader = isDenied(pending.error) && !isDenied(standing.error) && !past;
  const off = standing.error?.code === Code.FailedPrecondition;
  const ahead = past || off ? (
    <div class="stack">
      <Risks namespace={namespace} />
      {off && <Caveats notes={["With `--standing-cpu`, the server also keeps track of who would suffer from a failure, a drain or a restart."]} />}
    </div>
  ) : (
    <Answer to={standing}>
      {({ answers }) => answers
        .filter(({ topic }) => reader || topic !== Topic.PENDING).sort((a, b) => Math.sign(b.total) - Math.sign(a.total))
        .map((answer) => <Standing key={answer.topic} answer={answer} />)}
    </Answer>
  );
  if (reader) return ahead;
  return (
    <Answer to={pending}>
      {(now) => (
        <>
          <Now pending={now} namespace={namespace} />
          <Caveats report={now.report} />
          <div class="columns even">
            {now.pending.length > 0 && (
              <div class="stack">
                <Panel title="Pending, by cause"><ByCause groups={now.pending} first={8} fixes linkOf={explaining} /></Panel>
                {!namespace && now.pending.some(lackNode) && <Plan linkOf={(steps) => linkTo("whatif", { do: steps })} />}
              </div>
            )}
            {ahead}
          </div>
        </>
      )}
    </Answer>
  );
}

function Now({ pending: { pending }, namespace }: { pending: ExplainResponse; namespace?: string }) {
  const where = namespace ? ` in ${namespace}` : "";
  if (pending.length === 0) return <Banner tone="info" title={`No pod is pending${where}.`} />;
  const workloads = new Set(pending.map(({ workload }) => workload)).size;
  return <Banner tone="bad" title={`${count(podsIn(pending), "pod is", "pods are")} pending${where}, of ${count(workloads, "workload")}.`} />;
}

const explained = ({ example }: Concern) => linkTo("explain", { object: refText(example) });
const workloadIn = (view: string) => ({ subject }: Concern) => linkTo(view, { object: refText(subject) });
/** A confined caller may play nothing out, but may see the room that there is. */
const played = (linkOf: (concern: Concern) => string) => (concern: Concern) => (live.value.confined ? workloadIn("capacity") : linkOf)(concern);

const topics: Partial<Record<Topic, { title: string; clear: string; linkOf: (concern: Concern) => string }>> = {
  [Topic.PENDING]: { title: "Pending", clear: "No pod is pending.", linkOf: explained },
  [Topic.UNCREATED]: { title: "Pods that are refused", clear: "The API server refuses no workload's pods.", linkOf: explained },
  [Topic.ZONE_LOSS]: {
    title: "If a zone fails", clear: "No workload is harmed if a zone fails.", linkOf: played(({ domain }) => linkTo("whatif", { do: `fail:${ZONE}=${domain}` })),
  },
  [Topic.NODE_LOSS]: { title: "If a node fails", clear: "No workload is harmed if a node fails.", linkOf: played(({ domain }) => linkTo("whatif", { do: `fail:${domain}` })) },
  [Topic.DRAIN]: { title: "Nodes that cannot be drained", clear: "No drain would block or do harm.", linkOf: ({ subject }) => linkTo("whatif", { do: `drain:${subject?.name}` }) },
  [Topic.RESTART]: { title: "Rollouts that would stall", clear: "No restart would stall.", linkOf: played(workloadIn("rollout")) },
  [Topic.SCALE_UP]: { title: "Autoscalers short of room", clear: "No autoscaler lacks room for its maximum.", linkOf: workloadIn("capacity") },
};

function Standing({ answer: { topic, time, revision, concerns, total, unjudged, error } }: { answer: StandingAnswer }) {
  const { title, clear, linkOf } = topics[topic] ?? {};
  if (!title || !linkOf || (topic === Topic.DRAIN && (parameter("namespace") || live.value.confined))) return null;
  // What was found of an inventory that had yet to be filled is no answer.
  const [known, old] = [time && revision > 0n, revision < live.value.revision];
  const remarks = [
    time && known && old && `As of revision ${revision}, at ${timestampDate(time).toLocaleTimeString()}.`,
    unjudged > 0 && `${number(unjudged)} could not be judged in full.`,
    error && `The last try failed: ${error}`,
  ].filter(Boolean).join(" ");
  if (!known || total === 0) {
    const tone = known && !remarks ? "good" : "info";
    return (
      <p class="standing">
        <span class={`tone ${tone}`}><Icon name={!known || old ? "clock" : tone} /></span>
        <span>{known ? clear : `${title}: not worked out yet.`} <span class="muted">{remarks}</span></span>
      </p>
    );
  }
  return (
    <Panel title={title} hint={remarks} tools={<span class="tag">{number(total)}</span>}>
      <Few of={concerns} first={3}>
        {(shown) => shown.map((concern) => (
          <a class="item" href={linkOf(concern)}><span><Name of={refText(concern.subject)} /><span class="detail"><Prose text={concern.message} /></span></span></a>
        ))}
      </Few>
    </Panel>
  );
}
