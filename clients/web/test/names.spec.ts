// Names as people type them, and as clouds make them.
import type { Locator } from "@playwright/test";

import { addChange, button, enter, expect, figure, link, panel, test, verdict } from "./fixtures";
import { controller, node, running, ZONE } from "./server";

test("a workload goes by its name, with or without its namespace or kind", async ({ page, example }) => {
  for (const typed of ["api", "shop/api", "deploy/api", "deployments/shop/api", "api-7d9c5b6f48-4xk2p"]) {
    await page.goto(`${example.url}/#/capacity`);
    await expect(verdict(page)).toBeHidden();
    await enter(page, "Workload", typed);
    await expect(verdict(page), typed).toContainText("5 more replicas fit.");
  }
  await page.getByLabel("Workload").fill("pay");
  await expect(page.locator("datalist option")).toHaveAttribute("value", "Deployment/shop/payments");
  await enter(page, "Workload", "paymnets");
  await expect(page.getByRole("alert")).toContainText("No workload or pod is called paymnets.");
  await expect(page.getByLabel("Workload")).toHaveValue("paymnets");
  await button(page, "Deployment/shop/payments").click();
  await expect(verdict(page)).toContainText("No more replicas fit.");
});

test("a name that two workloads have is not guessed at", async ({ page, server }) => {
  await server.start();
  await server.apply(node("n1", {}), ...["blue", "green"].map((namespace) => controller("Deployment", "web", {}, "1", {}, namespace)));
  await page.goto(`${server.url}/#/explain?object=web`);
  await expect(page.getByRole("alert").getByRole("button")).toHaveText(["Deployment/blue/web", "Deployment/green/web"]);
  await button(page, "Deployment/green/web").click();
  await expect(verdict(page)).toContainText("green/web-0 goes to n1");
});

test("a zone goes by its name, and a change that is refused goes back into the form", async ({ page, example }) => {
  await page.goto(`${example.url}/#/whatif`);
  await addChange(page, "Fail a zone, or other nodes", { "Zone or nodes": "lab-a" });
  await expect(figure(page, "Stranded")).toHaveText("2");
  await addChange(page, "Scale a workload", { Workload: "shop/carts", Replicas: "4" });
  await expect(panel(page, "Changes").getByRole("alert")).toContainText("No workload or pod is called shop/carts.");
  await expect(page.getByLabel("Workload", { exact: true })).toHaveValue("shop/carts");
  await expect(page.getByLabel("Replicas")).toHaveValue("4");
  await expect(page).toHaveURL(/do=fail:lab-a$/);
  await button(page, "Deployment/shop/cart").click();
  await expect(figure(page, "Started")).toHaveText("1");
  await expect(page.getByRole("alert")).toBeHidden();
});

/** The text of the pieces of a name that are not cut off. */
const whole = (within: Locator) =>
  within.locator("[title]").evaluateAll((names) => names.map((name) =>
    [...(name.children.length ? name.children : [name])].filter((piece) => piece.scrollWidth <= piece.clientWidth).map((piece) => piece.textContent).join(""),
  ));

for (const [cloud, nameOf] of [
  ["EKS", (id: string) => `ip-10-${id}.ap-southeast-2.compute.internal`], ["GKE", (id: string) => `gke-production-europe-default-pool-1a2b3c4d-${id}`],
] as const) {
  test(`${cloud}'s node names keep the part that differs, and moves list pods and sources`, async ({ page, server }) => {
    const ids = ["0-11", "0-22", "0-33"];
    const [first, second, third] = ids.map(nameOf) as [string, string, string];
    await server.start();
    await server.apply(...ids.map((id) => node(nameOf(id), { [ZONE]: id })), ...running("web", [first, first], {}, "2"));
    await page.goto(`${server.url}/#/whatif?do=drain:${first}`);
    await expect(figure(page, "Moved")).toHaveText("2");
    expect(await whole(panel(page, "Nodes afterwards").locator(".node"))).toEqual(ids.map((id) => expect.stringContaining(id)));
    const moves = panel(page, "Where pods go").locator("tbody");
    await expect(moves.locator("td:first-child")).toHaveText(["web-0", "web-1"]);
    await expect(link(moves, first)).toHaveCount(2);
    for (const name of [second, third]) await expect(link(moves, name)).toHaveCount(1);
  });
}
