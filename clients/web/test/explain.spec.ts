import { readFileSync } from "node:fs";
import { join } from "node:path";

import { about, button, expect, link, panel, paste, rows, tab, test, verdict } from "./fixtures";
import { controller, examples, node, pod, podOf, ZONE } from "./server";

const search = "#/explain?object=Pod/shop/search-6b4d8f7c59-p8n4x";

test("a pending pod has a funnel, a marked conflict and a culprit", async ({ page, example }) => {
  await page.goto(`${example.url}/#/explain`);
  await link(panel(page, "Pending, by cause"), /^search /).click();
  await expect(page).toHaveURL(`${example.url}/${search}`);
  await expect(verdict(page)).toContainText("fits no node");
  await expect(panel(page, "Manifest").locator("mark")).toHaveText(["disk: nvme", `${ZONE}: lab-b`]);
  expect((await rows(page, "Nodes left after each clause")).slice(0, 4)).toEqual([
    ["Any node", "", "6", ""],
    ["no taint dedicated=batch:NoSchedule", "", "5", "5"],
    ["disk=nvme", "", "1", "1"],
    [`${ZONE}=lab-b`, "", "0", "2"],
  ]);
  await expect(panel(page, "When it stopped fitting")).toContainText(/Revision 5.*node-b1.*"nvme""ssd"/);
});

test("one click tries each fix, and changes nothing", async ({ page, example }) => {
  await page.goto(`${example.url}/${search}`);
  for (const [fix, node] of [["prefer disk=nvme", "node-b1"], [`prefer ${ZONE}=lab-b`, "node-a1"]]) {
    await link(page, `Try: ${fix}`).click();
    await expect(verdict(page)).toContainText(new RegExp(`goes to ${node}.*Trying a fix: ${fix}`));
    await link(verdict(page), "Undo").click();
    await expect(verdict(page)).toContainText("fits no node");
  }
  await link(page, "Try: prefer disk=nvme").click();
  await expect(page.getByLabel("Commands")).toContainText("kubectl patch deployment search -n shop --type=json -p '[");
  await expect(panel(page, "Manifest").locator("mark").first()).toHaveText("affinity:");
  await expect(link(page, "Live revision 6")).toBeVisible();
});

test("a fix with no patch is tried too, and leaves the manifest as it is", async ({ page, example }) => {
  await page.goto(about(example, "explain", pod("big", {}, "7")));
  await link(page, "Try: add a node").click();
  await expect(verdict(page)).toContainText(/big goes to .*new.*Trying a fix: add a node/);
  await expect(panel(page, "Manifest")).toContainText('"cpu": "7"');
  await expect(panel(page, "Manifest").locator("mark")).toHaveCount(0);
});

test("a pasted manifest that fits has score bars, and is in the address only on request", async ({ page, example }) => {
  const manifest = readFileSync(join(examples, "checkout.yaml"), "utf8");
  await page.goto(`${example.url}/#/explain`);
  await paste(page, manifest);
  await expect(verdict(page)).toContainText("All 3 pods are placed.");
  expect(page.url()).not.toContain("checkout");
  const bars = panel(page, "How the nodes score").locator("tbody tr");
  await expect(bars).toHaveCount(5); // all but the tainted node
  await expect(bars.first()).toContainText("Chosen");
  for (const bar of await bars.all()) {
    const parts = await bar.locator(".bars i").allTextContents();
    await expect(bar.locator("td").last()).toHaveText(String(parts.reduce((total, part) => total + Number(part), 0)));
  }

  await button(page, "Edit the manifest").click();
  await page.getByLabel("Put the manifest in the address").check();
  await button(page, "Ask about this").click();
  await expect(page).toHaveURL(/manifest=/);
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await expect(verdict(page)).toContainText("All 3 pods are placed.");
  await tab(page, "Rollout").click();
  await expect(verdict(page)).toContainText("The rollout of shop/checkout completes");
});

const untidy = `\uFEFF# A comment
---
---
apiVersion: v1
kind: Pod
metadata: {name: big, namespace: shop}
spec:
  containers:
    - name: app # stays
      image: app
      resources:
        requests: {memory: 1Gi, cpu: "9"}
`.replaceAll("\n", "\r\n");

const json = JSON.stringify({
  apiVersion: "v1", kind: "Pod", metadata: { name: "big", namespace: "shop" },
  spec: { containers: [{ name: "app", image: "app", resources: { requests: { cpu: "9" } } }] },
}, null, 2);

for (const [name, manifest, marked] of [["untidy YAML", untidy, 'cpu: "9"'], ["JSON", json, '"cpu": "9"']] as const) {
  test(`${name} is marked and fixed where it is written`, async ({ page, example }) => {
    await page.goto(`${example.url}/#/explain?${new URLSearchParams({ manifest })}`);
    await expect(panel(page, "Manifest").locator("mark")).toHaveText([marked]);
    await link(page, /^Try: .*cpu/).first().click();
    await expect(verdict(page)).toContainText("shop/big goes to node-a1");
    await expect(panel(page, "Manifest").locator("mark")).toContainText([marked.replace("9", "6")]); // all that node-a1 has free
  });
}

test("a workload that lacks no replica offers one more", async ({ page, example }) => {
  await page.goto(`${example.url}/#/explain`);
  await page.getByRole("combobox", { name: "Workload" }).fill("deploy/shop/payments");
  await page.keyboard.press("Enter");
  await expect(verdict(page)).toContainText("There is nothing to place.");
  await link(page, "Explain one more replica").click();
  await expect(verdict(page)).toContainText("fits no node");
  await expect(panel(page, "Manifest").locator("mark")).toContainText([`topologyKey: ${ZONE}`]);
});

const revision = (hash: string, cpu: string, replicas: number) => {
  const set = controller("ReplicaSet", "web", {}, cpu, { replicas });
  Object.assign(set.spec.template.metadata.labels, { "pod-template-hash": hash });
  return { ...set, metadata: { ...set.metadata, name: `web-${hash}`, ownerReferences: [{ apiVersion: "apps/v1", kind: "Deployment", name: "web", controller: true }] } };
};
const [before, after] = [revision("old", "1", 1), revision("new", "5", 1)];
const job = controller("Job", "web", { restartPolicy: "Never" }, "5");
const daemons = controller("DaemonSet", "web", {}, "5");
const only = (name: string) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] }] } },
});

for (const [owner, objects, goesTo] of [
  ["a stalled rollout", [controller("Deployment", "web", {}, "5", { replicas: 1 }), before, after, podOf(before, "runs", { nodeName: "n1" }), podOf(after, "waits")], "n2"],
  ["a Job", [job, podOf(job, "waits")], "n"],
  ["a DaemonSet", [daemons, podOf(daemons, "first", { affinity: only("n1") }), podOf(daemons, "waits", { affinity: only("n2") })], "n2"],
] as const) {
  test(`a fix to the Pending pod of ${owner} is tried on the pod that would replace it`, async ({ page, server }) => {
    await server.start();
    await server.apply(node("n1", {}), node("n2", {}), ...objects);
    await page.goto(`${server.url}/#/explain?object=Pod/default/waits`);
    await link(page, /^Try: lower the cpu request/).first().click();
    await expect(verdict(page)).toContainText(new RegExp(`goes to ${goesTo}.*Trying a fix`));
    await expect(verdict(page)).toHaveClass("verdict good");
    await expect(panel(page, "Manifest").locator("mark")).toHaveText(['cpu: "4"']);
  });
}

test("a pod's claim is shown with the device that it gets, and Capacity with the one that is stranded", async ({ page, server }) => {
  const [apiVersion, driver] = ["resource.k8s.io/v1", "gpu.example.com"];
  await server.start();
  await server.apply(
    node("n1", {}), node("n2", {}), { apiVersion, kind: "DeviceClass", metadata: { name: "gpu" }, spec: {} },
    { apiVersion, kind: "ResourceSlice", metadata: { name: "n2" }, spec: { driver, nodeName: "n2", pool: { name: "n2", resourceSliceCount: 1 }, devices: [{ name: "gpu-0" }, { name: "gpu-1" }] } },
    { apiVersion, kind: "ResourceClaimTemplate", metadata: { name: "one" }, spec: { spec: { devices: { requests: [{ name: "card", exactly: { deviceClassName: "gpu" } }] } } } },
    controller("Deployment", "train", { resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "one" }] }, "3"),
  );
  await page.goto(`${server.url}/#/explain?object=train`);
  await expect(verdict(page)).toContainText("goes to n2");
  expect(await rows(page, "Devices")).toEqual([["train-0-gpucard", `gpu-0${driver} · n2`]]);
  await tab(page, "Capacity").click();
  await expect(verdict(page)).toContainText("1 more replica fits.");
  expect(await rows(page, "Stranded devices")).toEqual([["deviceclass.resource.kubernetes.io/gpu", "CPU", "1", "1"]]);
});
