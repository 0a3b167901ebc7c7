import { AuditHarm, AuditSeverity, Code, ConnectError, type AuditFinding, type AuditRule } from "@berthproject/client";

import { count, groupBy, number, refText, sentence } from "../format";
import { listNamespaces, near, useNamespaces } from "../names";
import { Answer, Banner, Caveats, Verdict } from "../parts/answer";
import { Button, Few, Figure, Heading, Icon, Name, Prose } from "../parts/basics";
import { demonstration, severities } from "../parts/findings";
import { DidYouMean, onSubmit, Select, Suggest } from "../parts/forms";
import { useQuery, type Asking } from "../query";
import { go, linkWith, parameter } from "../route";
import { berth } from "../session";

/** A filter that matches nothing is refused, as it would look like an all-clear. */
async function audit(group: string, namespace: string | undefined, asking: Asking) {
  const { view, options } = asking;
  // Turning the other groups off leaves this one's rules as they are by default.
  const all = group ? (await berth.audit.audit({ listRules: true }, options)).rules : [];
  if (group && !all.some((rule) => rule.group === group)) throw new ConnectError(`There is no group of rules called ${group}.`, Code.InvalidArgument);
  const answer = await berth.audit.audit({ view, namespace, disable: all.filter((rule) => rule.group !== group).map((rule) => rule.id) }, options);
  if (namespace && answer.workloads + answer.findings.length === 0 && !(await listNamespaces(asking)).names.includes(namespace)) {
    throw new ConnectError(`There is no namespace called ${namespace}.`, Code.NotFound);
  }
  return answer;
}

export function Audit() {
  const [group, namespace] = [parameter("group") ?? "", parameter("namespace")];
  const rules = useQuery([], ({ options }) => berth.audit.audit({ listRules: true }, options)).data?.rules ?? [];
  const namespaces = useNamespaces();
  const query = useQuery([group, namespace], (asking) => audit(group, namespace, asking));
  const groups = [...new Set(["", ...rules.map((rule) => rule.group), group])];
  const advice = namespace && query.error?.code === Code.NotFound && <DidYouMean names={near(namespace, namespaces)} onChoose={(name) => go(linkWith({ namespace: name }))} />;
  return (
    <>
      <Heading title="Audit" lead="What is unsafe now, or will hurt at the next failure or change.">
        <Select label="Rules" value={group} options={groups.map((name) => [name, sentence(name || "all")])} onChange={(name) => go(linkWith({ group: name || undefined }))} />
        <form class="row" onSubmit={onSubmit((fields) => go(linkWith(fields)))}>
          <Suggest label="Namespace" name="namespace" among={namespaces} placeholder="all" value={namespace} />
          <Button submit>Show</Button>
        </form>
      </Heading>
      <Answer to={query} advice={advice}>
        {({ findings, rules, workloads, ignored, incompleteRules, notes, report, verdict, causes }) => (
          <>
            <div class="figures">
              {[AuditSeverity.HIGH, AuditSeverity.MEDIUM, AuditSeverity.LOW].map((severity) => {
                const found = findings.filter((finding) => finding.severity === severity).length;
                return <Figure label={severities[severity].name} value={number(found)} tone={found ? severities[severity].tone : undefined} />;
              })}
              <Figure label="Excused" value={number(ignored)} />
              <Figure label="Workloads judged" value={number(workloads)} />
            </div>
            <Caveats report={report} notes={notes} />
            {!rules.some((rule) => rule.enabled) ? <Banner tone="info" title="No rule of this group is on by default, so nothing was judged." /> : findings.length === 0 ? (
              <Verdict of={{ verdict, causes }} title={`No findings from ${count(rules.filter((rule) => rule.enabled).length, "rule")}.`}>
                {incompleteRules.length > 0 && <p>Part of the cluster could not be read, so these may have missed some: {incompleteRules.join(", ")}.</p>}
              </Verdict>
            ) : (
              <div class="panel rules">
                {groupBy(findings, (finding) => finding.rule).map(([id, found]) => <Rule key={id} rule={rules.find((rule) => rule.id === id)!} findings={found} />)}
              </div>
            )}
          </>
        )}
      </Answer>
    </>
  );
}

function Rule({ rule, findings }: { rule: AuditRule; findings: AuditFinding[] }) {
  const { name, tone } = severities[rule.severity];
  return (
    <details open={rule.severity === AuditSeverity.HIGH || rule.harm !== AuditHarm.UNSPECIFIED}>
      <summary>
        <span class={`tone ${tone}`}><Icon name={tone} />{name}</span>
        <span><strong>{rule.summary}</strong> <code class="muted">{rule.id}</code></span>
        <span class="tag">{number(findings.length)}</span>
      </summary>
      <div class="findings">
        <p class="muted"><Prose text={rule.remedy} /></p>
        <Few of={findings} first={5}>
          {(shown) => shown.map((finding) => {
            const next = demonstration(finding);
            return (
              <div class="item">
                <span><Name of={refText(finding.object)} /> {finding.platform && <span class="tag">Kept by the platform</span>}{finding.evidence.map((fact) => <span class="detail">{fact}</span>)}</span>
                {next && <a class="button" href={next.link}>{next.text}</a>}
              </div>
            );
          })}
        </Few>
      </div>
    </details>
  );
}
