import { AuditSeverity, type AuditFinding, type AuditRule } from "@berthproject/client";

import { count, groupBy, number, refText, sentence } from "../format";
import { Answer, Caveats, Few, Figure, Heading, Icon, Name, Prose, Select, Verdict } from "../parts/basics";
import { demonstration, severities } from "../parts/findings";
import { useQuery } from "../query";
import { go, linkWith, parameter } from "../route";
import { berth } from "../session";

export function Audit() {
  const group = parameter("group") ?? "";
  const rules = useQuery([], ({ options }) => berth.audit.audit({ listRules: true }, options)).data?.rules ?? [];
  const query = useQuery([group], async ({ view, options }) => {
    // Turning the other groups off leaves this one's rules as they are by default.
    const all = group ? (await berth.audit.audit({ listRules: true }, options)).rules : [];
    return berth.audit.audit({ view, disable: all.filter((rule) => rule.group !== group).map((rule) => rule.id) }, options);
  });
  const groups = [...new Set(["", ...rules.map((rule) => rule.group), group])];
  return (
    <>
      <Heading title="Audit" lead="What is unsafe now, or will hurt at the next failure or change.">
        <Select label="Rules" value={group} options={groups.map((name) => [name, sentence(name || "all")])} onChange={(name) => go(linkWith({ group: name || undefined }))} />
      </Heading>
      <Answer to={query}>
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
            {findings.length === 0 ? (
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
    <details open={rule.severity === AuditSeverity.HIGH}>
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
                <span><Name of={refText(finding.object)} />{finding.evidence.map((fact) => <span class="detail">{fact}</span>)}</span>
                {next && <a class="button" href={next.link}>{next.text}</a>}
              </div>
            );
          })}
        </Few>
      </div>
    </details>
  );
}
