import { AuditSeverity, type AuditFinding } from "@berthproject/client";

import { refText } from "../format";
import { useQuery } from "../query";
import { linkTo } from "../route";
import { berth, isDenied } from "../session";
import { Answer } from "./answer";
import { Few, Icon, Name, Panel, type Tone } from "./basics";

export const severities: Record<AuditSeverity, { name: string; tone: Tone }> = {
  [AuditSeverity.HIGH]: { name: "High", tone: "bad" },
  [AuditSeverity.MEDIUM]: { name: "Medium", tone: "warn" },
  [AuditSeverity.LOW]: { name: "Low", tone: "info" },
  [AuditSeverity.UNSPECIFIED]: { name: "Unknown", tone: "info" },
};

/** The view that plays a finding out, if there is one. */
export function demonstration({ rule, object }: AuditFinding): { text: string; link: string } | undefined {
  switch (rule) {
    case "no-room-to-surge":
      return { text: "Play the rollout", link: linkTo("rollout", { object: refText(object) }) };
    case "single-zone":
      return { text: "Fail each zone", link: linkTo("resilience") };
    case "single-node":
      return { text: "Fail each node", link: linkTo("resilience", { by: "node" }) };
    case "no-node-matches":
    case "pool-not-tolerated":
      return { text: "Explain", link: linkTo("explain", { object: refText(object) }) };
  }
  return undefined;
}

/** The audit's findings on what runs now, but would not survive a failure or a release. */
export function Risks({ namespace }: { namespace?: string }) {
  const audit = useQuery([namespace], ({ view, options }) =>
    berth.audit.audit({ view, namespace, disable: ["all"], enable: ["single-zone", "single-node", "no-room-to-surge"] }, options),
  );
  if (isDenied(audit.error)) return null;
  return (
    <Panel title="Running, but at risk" tools={<a href={linkTo("audit", { namespace })}>All findings</a>}>
      <Answer to={audit}>
        {({ findings, incompleteRules }) => findings.length === 0 ? (
          <p class="muted">{incompleteRules.length ? "Nothing is found, but part of the cluster could not be read." : "No workload sits in one zone or on one node, or lacks room to surge."}</p>
        ) : (
          <div>
            <Few of={findings} first={3}>
              {(shown) => shown.map((finding) => (
                <a class="item risk" href={demonstration(finding)?.link}>
                  <span class={`tone ${severities[finding.severity].tone}`}><Icon name={severities[finding.severity].tone} /></span>
                  <span><Name of={refText(finding.object)} /><span class="detail">{finding.evidence[0]}</span></span>
                </a>
              ))}
            </Few>
          </div>
        )}
      </Answer>
    </Panel>
  );
}
