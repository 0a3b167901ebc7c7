import type { Page } from "@playwright/test";

import { button, expect, figure, link, panel, rows, test, verdict } from "./fixtures";
import { node, pod } from "./server";

async function add(page: Page, change: string, fields: Record<string, string>) {
  await page.getByRole("combobox", { name: "Change" }).selectOption(change);
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await button(page, "Add the change").click();
}

test("a zone's failure moves cart, and strands a replica of api and of payments", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await link(page, "Fail zone lab-a").click();
  await expect(verdict(page)).toContainText("2 pods stranded.");
  await expect(figure(page, "Moved")).toHaveText("3");
  await expect(panel(page, "lab-a").getByRole("link")).toHaveText([/Out of service/, /Out of service/]);
  await expect(panel(page, "Stranded, by cause").locator(".name strong")).toHaveText(["api", "payments"]);
  await expect(panel(page, "Where pods go")).toContainText(/cart.*3 moved/);
});

test("a drain, new nodes and scaling add up, and each can be taken back", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await add(page, "Drain a node", { Node: "node-c1" }); // the other node of its zone is tainted
  await expect(figure(page, "Stranded")).toHaveText("2");
  await add(page, "Add nodes", { Like: "node-c1", "How many": "1" });
  await expect(panel(page, "lab-c")).toContainText("3 nodes");
  await expect(figure(page, "Stranded")).toHaveText("0");
  await add(page, "Scale a workload", { Workload: "Deployment/shop/cart", Replicas: "5" });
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
  await link(page, "node-b1").click();
  await expect(panel(page, "Where pods go")).toContainText(/api.*1 moved.*node-b2/);
});
