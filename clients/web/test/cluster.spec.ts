import { button, enter, expect, figure, link, panel, rows, test } from "./fixtures";
import { node, pod, ZONE } from "./server";

test("the cluster has its totals, what is pending and what is at risk", async ({ page, example }) => {
  await page.goto(`${example.url}/#/cluster`);
  await expect(figure(page, "Nodes")).toHaveText("6");
  await expect(figure(page, "CPU requested")).toHaveText("23%"); // 3 × (1 + 0.5 + 1.5) of 40
  await expect(panel(page, "Pending, by cause")).toContainText(`disk=nvme and ${ZONE}=lab-b`);
  await expect(panel(page, "Running, but at risk")).toContainText(/payments.*cart|cart.*payments/);
});

test("the map groups by any label, and its address brings it back", async ({ page, example }) => {
  await page.goto(`${example.url}/#/cluster`);
  await expect(panel(page, "lab-a").getByRole("link")).toHaveText([/node-a1.*2 of 8 CPU/, /node-a2.*2 of 4 CPU/]);
  await page.getByLabel("Group by").selectOption("disk");
  await expect(panel(page, "nvme")).toBeVisible();
  await page.getByLabel("Colour by").selectOption("memory");
  await expect(link(page, /node-a1.*4Gi of 32Gi/)).toBeVisible();
  await link(page, /^node-c2/).click();
  await expect(page).toHaveURL(/#\/cluster\?by=disk&colour=memory&node=node-c2$/);

  await page.reload();
  await expect(panel(page, "nvme").getByRole("link")).toHaveText([/node-a1.*4Gi of 32Gi/]);
  await expect(page.getByRole("list", { name: "Taints" })).toHaveText("dedicated=batch:NoSchedule");
  await link(page, /^node-b2/).click();
  await expect.poll(() => rows(page, "node-b2")).toEqual([["shop/payments-8c6d4f7b95-k2r9x", "1.5", "6Gi"]]);
});

test("a node's many labels do not push its pods out of sight", async ({ page, server }) => {
  await server.start();
  await server.apply(node("a", Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`feature.example.com/number-${i}`, "true"]))), pod("web", { nodeName: "a" }));
  await page.goto(`${server.url}/#/cluster?node=a`);
  await expect(link(page, "default/web")).toBeInViewport();
  await expect(link(page, "What if it is drained?")).toBeInViewport();
});

test("a write shows without a reload", async ({ page, server }) => {
  await server.startExample();
  await page.goto(`${server.url}/#/cluster`);
  await expect(link(page, "Live revision 6")).toBeVisible();
  await expect(figure(page, "Nodes")).toHaveText("6");
  await server.apply(node("node-b3", { [ZONE]: "lab-b", disk: "nvme" }));
  await expect(link(page, "Live revision 7")).toBeVisible();
  await expect(link(panel(page, "lab-b"), /^node-b3/)).toBeVisible();
  await expect(panel(page, "Pending, by cause")).toContainText("Fits, and awaits the scheduler");
});

test("5,000 nodes are few elements, which the mouse and the keyboard both reach", async ({ page, server }) => {
  await server.start();
  const nodes = Array.from({ length: 5000 }, (_, i) => node(`node-${String(i).padStart(4, "0")}`, { [ZONE]: `zone-${i % 2}` }));
  await server.apply(...nodes, pod("full", { nodeName: "node-4000" }, "4"), pod("half", { nodeName: "node-2000" }, "2"));
  await page.goto(`${server.url}/#/cluster`);
  await expect(figure(page, "Nodes")).toHaveText("5,000");
  const grid = page.getByRole("application", { name: "Nodes of zone-0" });
  await expect(grid.locator("path")).toHaveCount(3); // full, half and empty
  expect(await panel(page, "Nodes").locator("*").count()).toBeLessThan(100);

  // The fullest come first.
  await grid.click({ position: { x: 3, y: 3 } });
  await expect(panel(page, "node-4000")).toContainText("default/full");
  await page.mouse.move(0, 0);
  await grid.press("Home");
  await grid.press("ArrowRight");
  await expect(grid).toContainText("node-2000 2 of 4 CPU");
  await grid.press("Enter");
  await expect(panel(page, "node-2000")).toContainText("default/half");

  await enter(page, "Open a node", "4999");
  await button(page, "node-4999").click();
  await expect(panel(page, "node-4999")).toContainText("No pod runs here.");
});
