import { addChange, expect, figure, link, panel, rows, test, verdict } from "./fixtures";
import { budget, controller, node, pod, podOf, running } from "./server";

test("a zone's failure moves cart, and strands a replica of api and of payments", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await link(page, "Fail zone lab-a").click();
  await expect(verdict(page)).toContainText("2 pods stranded.");
  await expect(figure(page, "Moved")).toHaveText("3");
  await expect(panel(page, "lab-a").getByRole("link")).toHaveText([/Out of service/, /Out of service/]);
  await expect(panel(page, "Stranded, by cause").locator(".name strong")).toHaveText(["api", "payments"]);
  await expect(panel(page, "Where pods go")).toContainText(/cart.*3 moved/);
});

test("pods that wait for a person are counted apart, as the verdict counts them", async ({ page, server }) => {
  const set = controller("StatefulSet", "db", {}, "100m", { replicas: 1 });
  await server.start();
  await server.apply(node("a", {}), node("b", {}), set, podOf(set, "db-0", { nodeName: "a" }), ...running("web", ["a", "b"], {}, "3"));
  await page.goto(`${server.url}/#/whatif?do=fail:a`);
  await expect(verdict(page)).toContainText("1 pod stranded, 1 pod waits for a person.");
  await expect(figure(page, "Stranded")).toHaveText("1");
  await expect(figure(page, "Wait for a person")).toHaveText("1");
});

test("a drain, new nodes and scaling add up, and each can be taken back", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await addChange(page, "Drain a node", { Node: "node-c1" }); // the other node of its zone is tainted
  await expect(figure(page, "Stranded")).toHaveText("2");
  await addChange(page, "Add nodes", { Like: "node-c1", "How many": "1" });
  await expect(panel(page, "lab-c")).toContainText("3 nodes");
  await expect(figure(page, "Stranded")).toHaveText("0");
  await addChange(page, "Scale a workload", { Workload: "Deployment/shop/cart", Replicas: "5" });
  await expect(figure(page, "Started")).toHaveText("2");

  await page.reload();
  await link(page, "Remove: Add 1 node like node-c1").click();
  await expect(figure(page, "Stranded")).toHaveText("2");
  await expect(figure(page, "Started")).toHaveText("2");
});

const replica = (name: string, spec: object) => {
  const { metadata, ...rest } = pod(name, spec, "3");
  return { ...rest, metadata: { ...metadata, ownerReferences: [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true }] } };
};

test("a drain that needs preemption is a no", async ({ page, server }) => {
  await server.start();
  // Each node holds one of these pods. The urgent one can have b, and the other then goes to c.
  await server.apply(
    node("a", { pool: "main" }), node("b", { pool: "main" }), node("c", {}),
    { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "high" }, value: 10 },
    replica("urgent", { nodeName: "a", priorityClassName: "high", nodeSelector: { pool: "main" } }), replica("batch", { nodeName: "b" }),
  );
  await page.goto(`${server.url}/#/whatif?do=drain:b`);
  await expect(verdict(page)).toHaveClass("verdict good");
  await page.goto(`${server.url}/#/whatif?do=drain:a`);
  await expect(verdict(page)).toHaveText("1 pod placed only by preempting.");
  await expect(verdict(page)).toHaveClass("verdict bad");
  await expect(figure(page, "Stranded")).toHaveText("0");
  await expect(page.getByText("evicts default/batch.")).toBeVisible();
});

test("a webhook that would see the moved pod makes a drain unknown", async ({ page, server }) => {
  await server.start();
  const labels = { app: "web" };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod("web", {}).spec } };
  const rules = [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"] }];
  await server.apply(
    node("a", {}), node("b", {}), replica("web", { nodeName: "a" }), { apiVersion: "apps/v1", kind: "ReplicaSet", metadata: { name: "web" }, spec },
    { apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingWebhookConfiguration", metadata: { name: "mesh" }, webhooks: [{ name: "inject.example.com", rules }] },
  );
  await page.goto(`${server.url}/#/whatif?do=drain:a`);
  await expect(verdict(page)).toHaveClass("verdict warn");
  await expect(verdict(page)).toContainText('Not modelled: mutating webhook "inject.example.com" matches this pod.');
});

test("capacity shows the zone that holds the others back", async ({ page, example }) => {
  await page.goto(`${example.url}/#/capacity`);
  await link(page, /^api /).click();
  // lab-c has room for one more, and the skew lets the others get one ahead.
  await expect(verdict(page)).toContainText("5 more replicas fit.");
  expect(await rows(page, "Room by zone")).toEqual([["lab-c", "", "1", "1"], ["lab-b", "", "2", "5"], ["lab-a", "", "2", "8"]]);
  await expect(panel(page, "What stops the next one").locator("mark")).toContainText(["a skew of at most 1"]);
});

test("a stalled rollout completes with its remedy", async ({ page, example }) => {
  await page.goto(`${example.url}/#/rollout?object=Deployment/shop/payments`);
  await expect(verdict(page)).toContainText("stalls");
  const last = panel(page, "Steps").locator("tr").last();
  await expect(last.locator(".dropped")).toHaveCount(3);
  await expect(last.locator(".waiting")).toHaveCount(1);
  await link(page, "Try: set maxSurge 0").click();
  await expect(verdict(page)).toContainText("completes");
  await expect(last.locator("i")).toHaveClass(["fresh", "fresh", "fresh"]);
  await expect(panel(page, "Manifest")).toContainText("maxUnavailable: 1");
});

test("the resilience matrix leads to each failure", async ({ page, example }) => {
  await page.goto(`${example.url}/#/resilience`);
  await expect(page.getByRole("row", { name: /^cart/ }).getByRole("cell")).toHaveText([/^3 of 3/, "Unaffected", "Unaffected"]);
  await expect(page.getByRole("row", { name: /^payments/ }).getByRole("cell")).toHaveText(Array(3).fill(/^1 of 3.*not replaced/));
  await page.getByLabel("Fail each").selectOption("node");
  // One of api, as the other node of node-c1's zone is tainted; and each of payments, whose old pod stays and keeps its zone.
  await expect(verdict(page)).toContainText("4 pods stranded.");
  await link(page.getByRole("group", { name: "Matrix" }), "node-b1").click();
  await expect(panel(page, "Where pods go")).toContainText(/api.*1 moved.*node-b2/);
});

test("a stranded pod is explained within its scenario, where a fix can be tried", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif?do=drain:node-c1`);
  await link(panel(page, "Stranded, by cause"), /^api /).click();
  await expect(panel(page, "Changes")).toContainText("Drain node-c1");
  await expect(verdict(page)).toContainText(/shop\/api.* fits no node/);
  await link(page, /^Try:/).first().click();
  await expect(verdict(page)).toContainText("goes to");
  await link(page, "See all that they do").click();
  await expect(figure(page, "Stranded")).toHaveText("2");
});

test("a node opens within the scenario, even one that it adds", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif?do=drain:node-c1&do=add:node-c1:1`);
  await link(panel(page, "lab-c"), /^node-c1-new-0/).click();
  await expect(panel(page, "node-c1-new-0")).toContainText(/After the changes.*shop\/api.*shop\/payments/);
  await expect(figure(page, "Moved")).toHaveText("2");
});

test("the focus passes from a removed change to the next, and from the last to the form", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif?do=drain:node-a1&do=drain:node-b1&do=drain:node-c1`);
  await link(page, "Remove: Drain node-b1").press("Enter");
  for (const next of ["node-c1", "node-a1"]) {
    await expect(link(page, `Remove: Drain ${next}`)).toBeFocused();
    await page.keyboard.press("Enter");
  }
  await expect(page.getByLabel("Zone or nodes")).toBeFocused();
});

test("a budget's numbers show why it is in the way", async ({ page, server }) => {
  await server.start();
  await server.apply(node("a", {}), node("b", {}), node("c", {}), ...running("web", ["a", "b", "c"]), budget("web", 3));
  await page.goto(`${server.url}/#/whatif?do=drain:a`);
  await expect(page.getByText("blocks the drain: it wants 3 healthy, and has 3, so none can be spared.")).toBeVisible();
  await page.goto(`${server.url}/#/whatif?do=fail:a`);
  await expect(page.getByText("is broken until replacements are ready: it wants 3 healthy, and falls to 2.")).toBeVisible();
});

test("resilience lists every workload that its verdict counts, with its namespace and reason", async ({ page, server }) => {
  const names = Array.from({ length: 10 }, (_, i) => `n${i}`);
  await server.start();
  await server.apply(...names.flatMap((name) => [node(name, { only: name }), ...running("web", [name], { nodeSelector: { only: name } }, "1", `team-${name}`)]));
  await page.goto(`${server.url}/#/resilience`);
  await expect(verdict(page)).toContainText("team-n0/web, team-n1/web, team-n2/web and 7 more");
  const harmed = panel(page, "Workloads that are harmed");
  await harmed.getByRole("button", { name: "Show 4 more" }).click();
  await expect(harmed.getByRole("link")).toHaveText(names.map((name) => new RegExp(`in team-${name}Without ${name}, 1 of 1 down.*only=${name}`)));
  await harmed.getByRole("link").last().click();
  await expect(panel(page, "Nodes to add")).toContainText("the pod would run");
});

test("resilience does not pass off the sum of its losses as one loss", async ({ page, server }) => {
  const names = ["a", "b", "c"];
  await server.start();
  await server.apply(...names.map((name) => node(name, {})), ...running("web", names, {}, "3"), budget("web", 3));
  await page.goto(`${server.url}/#/resilience`);
  await expect(verdict(page).getByRole("heading")).toHaveText("Losing one node can leave default/web short of replicas.");
  await expect(verdict(page)).toContainText("Added up over 3 separate losses: 3 pods stranded");
  await expect(page.getByText("Without a or any of 2 others, the disruption budget default/web is broken")).toBeVisible();
});

test("resilience says for how long a workload that heals by itself is down", async ({ page, example }) => {
  await page.goto(`${example.url}/#/resilience`);
  await expect(link(panel(page, "Workloads that are harmed"), /^cart /)).toContainText(/heals by itself, but is down for up to \d+ minutes/);
});
