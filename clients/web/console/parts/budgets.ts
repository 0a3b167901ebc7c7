import { BudgetVerdict, type Budget } from "@berthproject/client";

/** How a disruption budget fares, as a clause. */
export function budgetWords({ name, verdict, wanted, lowest, after, why }: Budget) {
  const budget = `the disruption budget ${name}`;
  if (verdict === BudgetVerdict.BLOCKS_DRAIN) return `${budget} blocks the drain: ${why}`;
  if (verdict === BudgetVerdict.BROKEN) return `${budget} is broken: it wants ${wanted} healthy, and is left with ${after}`;
  return `${budget} is broken until replacements are ready: it wants ${wanted} healthy, and falls to ${lowest}`;
}
