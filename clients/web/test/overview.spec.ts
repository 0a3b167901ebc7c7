import { enter, expect, link, panel, test, verdict } from "./fixtures";
import { node } from "./server";

test("the first page shows the example's three faults", async ({ page, example }) => {
  await page.goto(example.url);
  await expect(verdict(page)).toHaveText("1 pod is pending, of 1 workload.");
  await expect(panel(page, "Pending, by cause")).toContainText(/disk=nvme.*search.*Best fix: /);
  for (const [title, name, answer] of [
    ["Pending, by cause", /^search /, "fits no node"],
    ["If a zone fails", /^cart /, "2 pods stranded"],
    ["Rollouts that would stall", /^payments /, "The rollout of shop/payments stalls."],
  ] as const) {
    await link(panel(page, title), name).click();
    await expect(verdict(page)).toContainText(answer);
    await page.goBack();
  }
  await enter(page, "Namespace", "shpo");
  await expect(page.getByRole("heading", { name: "There is no namespace called shpo" })).toBeVisible();
});

test("a past revision has no standing answers, and shows the audit's risks", async ({ page, example }) => {
  await page.goto(`${example.url}/#/overview?revision=4`);
  await expect(verdict(page)).toHaveText("No pod is pending.");
  await expect(panel(page, "Running, but at risk")).toContainText("cart");
});

test("standing answers about an empty inventory are no all-clear", async ({ page, server }) => {
  await server.start("--standing-cpu", "100m");
  await page.goto(server.url);
  await expect(page.getByText("If a zone fails: not worked out yet.")).toBeVisible();
  await server.apply(node("n1", {}));
  await expect(page.getByText("No restart would stall.")).toBeVisible();
});
