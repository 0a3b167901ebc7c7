// Nodes to add, to replace and to remove.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { addChange, enter, expect, figure, link, panel, rows, test, verdict } from "./fixtures";
import { budget, controller, node, pod, running, ZONE, type Server } from "./server";

test("stranded pods get a plan, which one click adds to the scenario", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await addChange(page, "Scale a workload", { Workload: "api", Replicas: "200" });
  await expect(verdict(page)).toContainText("192 pods stranded");
  await expect(panel(page, "Nodes to add")).toContainText(/Add \d+ nodes in 3 zones, and all 192 pods would run.*no prices/);
  await link(page, "Add them to the scenario").click();
  await expect(verdict(page)).toHaveClass("verdict good");
  await expect(figure(page, "Started")).toHaveText("197");
  await expect(panel(page, "Changes")).toContainText(/Add \d+ nodes like node-b1 in lab-b/);
});

const machine = (name: string, type = "large") => ({
  ...node(name, {
    [ZONE]: "a", "karpenter.sh/nodepool": "general", "karpenter.sh/capacity-type": "on-demand", "node.kubernetes.io/instance-type": type,
    "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux",
  }),
});

/** Starts a cluster with a NodePool, where a large node has 4 CPUs for 0.40 an hour, and a small one 2 for 0.10. */
async function startPriced(server: Server, ...objects: object[]) {
  const type = (name: string, cpu: string, Price: number) => ({
    name, architecture: "amd64", operatingSystems: ["linux"], resources: { cpu, memory: "16Gi", pods: "110" },
    offerings: [{ Price, Available: true, Requirements: [["karpenter.sh/capacity-type", "on-demand"], [ZONE, "a"]].map(([key, value]) => ({ key, operator: "In", values: [value] })) }],
  });
  const catalog = join(server.folder, "catalog.json");
  writeFileSync(catalog, JSON.stringify([type("large", "4", 0.4), type("small", "2", 0.1)]));
  await server.start("--catalog", catalog);
  await server.apply({ apiVersion: "karpenter.sh/v1", kind: "NodePool", metadata: { name: "general" }, spec: { template: { spec: { requirements: [] } } } }, ...objects);
}

test("a plan has its cost, on the first page and in Explain", async ({ page, server }) => {
  await startPriced(server, machine("n1"), ...running("web", ["n1"], {}, "3"), pod("waiting", {}, "3"));
  await page.goto(server.url);
  await expect(panel(page, "Nodes to add")).toContainText("They cost 0.40 an hour, or 292.00 a month.");
  expect(await rows(page, "Nodes to add")).toEqual([["largea · general · on-demand", "1", "0.40"]]);
  await link(panel(page, "Pending, by cause"), /^waiting /).click();
  await expect(verdict(page)).toContainText("fits no node");
  await link(page, "Add them to the scenario").click();
  await expect(verdict(page)).toContainText(/waiting goes to .*-new-0/);
  await expect(panel(page, "Changes")).toContainText("Add 1 node of type large in a");
});

test("a pod that no pool can make a node for is told why, on the first page and in Explain", async ({ page, server }) => {
  await startPriced(server, machine("n1"), pod("huge", {}, "9"));
  await page.goto(server.url);
  await expect(panel(page, "Nodes to add")).toContainText(/No node for default\/huge.*NodePool general: .*large, leaves 4 cpu/);
  await expect(panel(page, "Pending, by cause")).toContainText(/Best fix: lower .*\. Cost: /);
  await link(panel(page, "Pending, by cause"), /^huge /).click();
  await expect(panel(page, "Why no node can be added")).toContainText(/NodePool general: .*large, leaves 4 cpu.*a new kind of node/);
  await expect(panel(page, "Conflict")).toContainText(/No node meets this, .*9 cpu/);
});

test("the gate counts on the nodes that pools add, unless it is told not to", async ({ page, server }) => {
  await startPriced(server, machine("n1"));
  await page.goto(`${server.url}/#/gate?${new URLSearchParams({ manifest: JSON.stringify(controller("Deployment", "web", {}, "3", { replicas: 2 })) })}`);
  await expect(verdict(page)).toContainText("passes");
  await expect(panel(page, "Nodes that NodePools add")).toContainText(/counts on 1 node in a.*0\.40 an hour/);
  await page.getByLabel("NodePools add nodes").uncheck();
  await expect(verdict(page)).toContainText("fails for default/web");
});

test("consolidation says what goes, what is replaced, what is saved and what stays", async ({ page, server }) => {
  await startPriced(
    server, machine("empty"), machine("half"), machine("pinned"), ...running("web", ["half"], {}, "1500m"), pod("bare", { nodeName: "pinned" }, "3"),
  );
  await page.goto(`${server.url}/#/consolidate`);
  await expect(verdict(page)).toHaveText("1 node can go, and 1 can be replaced by cheaper ones.");
  await expect(figure(page, "Saved in an hour")).toHaveText("0.70");
  expect(await rows(page, "Nodes to replace")).toEqual([["half", "smalla · general · on-demand", "0.30"]]);
  await expect(panel(page, "Nodes that stay")).toContainText(/pinned.*default\/bare/);
  await link(page, "Drain them in a what-if").click();
  await expect(panel(page, "Changes")).toContainText("Drain empty");
  await expect(verdict(page)).toHaveText("No pod has to move.");
});

test("an upgrade says where it blocks and what would help, and completes once that is done", async ({ page, server }) => {
  await server.start();
  await server.apply(node("n1", { pool: "main" }), node("n2", { pool: "main" }), ...running("web", ["n1", "n2"]), budget("web", 2));
  await page.goto(`${server.url}/#/upgrade`);
  await enter(page, "Nodes", "mian");
  await page.getByRole("button", { name: "pool=main" }).click();
  await expect(verdict(page)).toContainText("The upgrade blocks at n1.");
  await expect(panel(page, "Where it blocks")).toContainText(/default\/web.*Proven remedy/);
  await server.apply(budget("web", 1));
  await expect(verdict(page)).toContainText("The upgrade replaces 2 nodes in 2 rounds.");
  await enter(page, "Max surge", "2");
  await expect(figure(page, "Extra nodes at the peak")).toHaveText("2");
});
