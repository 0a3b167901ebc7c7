import { Outcome, type PendingGroup } from "@berthproject/client";

import { count, groupBy, sum } from "../format";
import { Few, Name } from "./basics";

export const outcomes: Record<Outcome, string> = {
  [Outcome.UNSPECIFIED]: "Nothing to place",
  [Outcome.PLACED]: "Fits",
  [Outcome.UNSCHEDULABLE]: "Fits no node",
  [Outcome.PREEMPTS]: "Fits only by evicting others",
  [Outcome.REJECTED]: "Refused by the API server",
  [Outcome.GATED]: "Held by a scheduling gate",
  [Outcome.NO_SCHEDULER]: "Has no scheduler",
  [Outcome.WITHDRAWN]: "Withdrawn",
  [Outcome.CANNOT_START]: "Has a node, and cannot start",
  [Outcome.NOT_CREATED]: "Never created",
  [Outcome.WAITS_FOR_PERSON]: "Waits for a person",
};

function causeOf({ explanation }: PendingGroup) {
  const clauses = explanation?.conflicts[0]?.clauses;
  if (clauses?.length) return `Needs a node with ${clauses.map((clause) => clause.text).join(" and ")}`;
  const outcome = explanation?.decision?.outcome ?? Outcome.UNSPECIFIED;
  return outcome === Outcome.PLACED ? "Fits, and awaits the scheduler" : outcomes[outcome];
}

export const podsIn = (groups: PendingGroup[]) => sum(groups, (group) => group.pods.length);

/** Workloads that have pods without a node, gathered by cause. */
export function ByCause({ groups, linkOf }: { groups: PendingGroup[]; linkOf?: (group: PendingGroup) => string }) {
  const causes = groupBy(groups, causeOf).sort(([, a], [, b]) => podsIn(b) - podsIn(a));
  return (
    <Few of={causes} first={4}>
      {(shown) => shown.map(([cause, members]) => (
        <div class="cause" key={cause}>
          <h3>{cause}</h3>
          <Few of={members} first={3}>
            {(listed) => listed.map((group) => {
              const content = <><Name of={group.workload} /><span class="tag bad">{count(group.pods.length, "pod")}</span></>;
              return linkOf ? <a class="item" href={linkOf(group)}>{content}</a> : <div class="item" title={group.explanation?.summary}>{content}</div>;
            })}
          </Few>
        </div>
      ))}
    </Few>
  );
}
