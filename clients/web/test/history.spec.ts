import { enter, expect, figure, link, panel, tab, test, verdict } from "./fixtures";
import { controller, node } from "./server";

test("a revision shows its diff, and every view can be as of it", async ({ page, example }) => {
  await page.goto(`${example.url}/#/history`);
  await link(page, "Updated Node node-b1").click();
  await expect(panel(page, "Revision 5").locator("del, ins")).toHaveText(['"nvme"', '"ssd"']);

  await link(page, "Created Deployment api").click();
  await expect(panel(page, "Revision 2")).toBeVisible();
  await link(page, "See the cluster as of this revision").click();
  await expect(page.getByText("Every view is as of revision 2.")).toBeVisible();
  await expect(figure(page, "Pods on nodes")).toHaveText("3");
  await tab(page, "Resilience").click();
  await expect(verdict(page)).toContainText("can leave shop/api short of replicas."); // cart and payments come later
  await tab(page, "Audit").click();
  await expect(figure(page, "Workloads judged")).toHaveText("1");
  await tab(page, "Capacity").click();
  await link(page, /^api /).click();
  await expect(verdict(page)).toContainText("11 more replicas fit."); // 3 in lab-c, and 4 in each other zone
  await link(page, "Return to the latest").click();
  await expect(verdict(page)).toContainText("5 more replicas fit.");
});

test("a long history comes in pages, or for one object", async ({ page, server }) => {
  await server.start();
  for (let i = 1; i <= 17; i++) await server.apply(node(`node-${i}`, {}));
  await page.goto(`${server.url}/#/history`);
  const listed = panel(page, "Revisions").locator(".revision");
  await expect(listed).toHaveCount(15);
  await link(page, "Older").click();
  await expect(listed).toHaveText(["2", "1"]);
  await page.goto(`${server.url}/#/cluster?node=node-9`);
  await link(page, "Its history").click();
  await expect(listed).toHaveText(["9"]);
});

test("findings are listed by rule, and lead to a demonstration", async ({ page, example }) => {
  await page.goto(`${example.url}/#/audit`);
  await expect(page.getByText("missing-limits")).toBeVisible();
  await page.getByLabel("Rules").selectOption("placement");
  await expect(page.getByText("namespace-without-quota")).toBeHidden();
  await expect(page.getByText("all 3 running replicas are in lab-a")).toBeVisible();
  await link(page, "Play the rollout").click();
  await expect(verdict(page)).toContainText("The rollout of shop/payments stalls.");
});

test("the history is searched by part of a name, and leads to the state before a change", async ({ page, example }) => {
  await page.goto(`${example.url}/#/history`);
  const listed = panel(page, "Revisions").locator(".revision");
  await enter(page, "Object", "Shop/pay");
  await expect(listed).toHaveText(["4"]);
  await enter(page, "By", "nobody");
  await expect(page.getByRole("heading", { name: "No change matches" })).toBeVisible();
  await page.goBack();
  await link(page, "See the cluster just before").click();
  await expect(page.getByText("Every view is as of revision 3.")).toBeVisible();
  await expect(figure(page, "Pods on nodes")).toHaveText("6"); // of api and cart
});

test("a revision that did not change an object is not swapped for one that did", async ({ page, example }) => {
  await page.goto(`${example.url}/#/history?object=Node/node-b1&show=3`);
  await expect(page.getByRole("heading", { name: "Revision 3 has no such change" })).toBeVisible();
  await expect(page.getByRole("region", { name: /^Revision \d/ })).toHaveCount(0);
  await link(page, "See all that it changed").click();
  await expect(panel(page, "Revision 3")).toContainText("cart");
});

test("the audit keeps to one namespace", async ({ page, server }) => {
  await server.start();
  await server.apply(node("n1", {}), ...["blue", "green"].map((namespace) => controller("Deployment", "web", { nodeSelector: { disk: "tape" } }, "1", {}, namespace)));
  await page.goto(`${server.url}/#/audit`);
  await expect(figure(page, "Workloads judged")).toHaveText("2");
  await enter(page, "Namespace", "green");
  await expect(figure(page, "Workloads judged")).toHaveText("1");
  await expect(page.getByRole("main")).toContainText("Deployment in green");
  await expect(page.getByRole("main")).not.toContainText("in blue");
});
