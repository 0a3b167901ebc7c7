import { Outcome, type PendingGroup } from "@berthproject/client";

import { count, groupBy, sentence, sum } from "../format";
import { linkTo } from "../route";
import { Few, Name } from "./basics";
import { BestFix } from "./fixes";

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
  const outcome = explanation?.decision?.outcome ?? Outcome.UNSPECIFIED;
  return outcome === Outcome.PLACED ? "Fits, and awaits the scheduler" : sentence(explanation?.headline || outcomes[outcome]);
}

export const podsIn = (groups: PendingGroup[]) => sum(groups, (group) => group.pods.length);

/** Whether a group's pods exist, and lack only a node. */
export const lackNode = ({ explanation }: PendingGroup) => [Outcome.UNSCHEDULABLE, Outcome.PREEMPTS].includes(explanation?.decision?.outcome ?? Outcome.UNSPECIFIED);

export const waitsForPerson = ({ explanation }: PendingGroup) => explanation?.decision?.outcome === Outcome.WAITS_FOR_PERSON;

/** Where a group is explained, after some changes. A pod that was never made is asked of its workload. */
export function explaining(group: PendingGroup, steps: string[] = []) {
  const unmade = [Outcome.REJECTED, Outcome.NOT_CREATED, Outcome.WAITS_FOR_PERSON].includes(group.explanation?.decision?.outcome ?? Outcome.UNSPECIFIED);
  return linkTo("explain", { object: unmade ? group.workload : `Pod/${group.pods[0]}`, do: steps });
}

/** Workloads that have pods without a node, gathered by cause. */
export function ByCause({ groups, linkOf, fixes, first = 4 }: { groups: PendingGroup[]; linkOf?: (group: PendingGroup) => string; fixes?: boolean; first?: number }) {
  const causes = groupBy(groups, causeOf).sort(([, a], [, b]) => podsIn(b) - podsIn(a));
  return (
    <Few of={causes} first={first}>
      {(shown) => shown.map(([cause, members]) => (
        <div class="cause" key={cause}>
          <h3>{cause}</h3>
          <Few of={members} first={3}>
            {(listed) => listed.map((group) => {
              const fix = fixes && group.explanation?.fixes[0];
              const content = <><span><Name of={group.workload} />{fix && <BestFix fix={fix} />}</span><span class="tag bad">{count(group.pods.length, "pod")}</span></>;
              return linkOf ? <a class="item" href={linkOf(group)}>{content}</a> : <div class="item">{content}</div>;
            })}
          </Few>
        </div>
      ))}
    </Few>
  );
}
