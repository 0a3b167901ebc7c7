// Says whether a manifest would run and, if not, what would fix it.
// Usage: node preflight.js URL FILE
import { readFileSync } from "node:fs";
import { createBerth, Verdict } from "@berthproject/client";

const [baseUrl = "", name = ""] = process.argv.slice(2);
const berth = createBerth({ baseUrl, token: process.env.BERTH_TOKEN });

const answer = await berth.placement.explain({
  workload: { manifests: [{ name, content: { case: "text", value: readFileSync(name, "utf8") } }] },
});
console.log(answer.summary);
for (const fix of answer.fixes) {
  console.log(`  fix: ${fix.edits.map((edit) => edit.description).join(", and ")}`);
}
for (const cause of answer.causes) {
  if (cause.verdict === Verdict.UNKNOWN) console.log(`  not judged: ${cause.message}`);
}
if (answer.verdict === Verdict.NO) process.exitCode = 1;
