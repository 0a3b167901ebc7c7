import { AuditSeverity, type AuditFinding } from "@berthproject/client";

import { refText } from "../format";
import { linkTo } from "../route";
import type { Tone } from "./basics";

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
