// What all views share: their states, themes and keyboard.
import { button, expect, figure, link, panel, settled, tab, test, verdict } from "./fixtures";
import { node, ZONE } from "./server";

test("an empty inventory says what to do, and fills by itself", async ({ page, server }) => {
  await server.start();
  await page.goto(server.url);
  for (const [view, text] of [
    ["Explain", "No workloads"], ["What if", "There are no nodes to change"], ["Resilience", "There are no nodes to fail"],
    ["Upgrade", "There are no nodes to replace"], ["Overview", "No pod is pending"], ["History", "Nothing has changed yet"], ["Audit", "No findings"], ["Cluster", "There are no nodes yet"],
  ] as const) {
    await tab(page, view).click();
    await expect(page.getByRole("heading", { name: text })).toBeVisible();
  }
  await server.apply(node("first", {}));
  await expect(figure(page, "Nodes")).toHaveText("1");
  await tab(page, "Resilience").click();
  await expect(page.getByRole("heading", { name: "Nothing would be lost" })).toBeVisible();
  await expect(page.getByLabel("Fail each")).toHaveValue("node"); // as it has no zones
});

test("a slow answer shows as loading", async ({ page, example }) => {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/Nodes", (route) => released.then(() => route.continue()));
  await page.goto(`${example.url}/#/cluster`);
  await expect(page.getByRole("progressbar")).toBeVisible();
  release();
  await expect(figure(page, "Nodes")).toHaveText("6");
});

test("a question with no answer says why", async ({ page, example }) => {
  for (const [address, text] of [
    ["explain?object=Deployment/shop/absent", "Not in the inventory"],
    ["cluster?revision=99", "That revision is not available"],
    ["whatif?do=nonsense", "is not a change that the console knows"],
    ["explain?manifest=kind:+[", "That cannot be asked"],
    ["audit?group=bogus", "There is no group of rules called bogus."],
    ["audit?namespace=bogus", "There is no namespace called bogus."],
    ["nowhere", "There is no such view"],
  ] as const) {
    await page.goto(`${example.url}/#/${address}`);
    await expect(page.getByRole("main")).toContainText(text);
  }
});

test("the console outlasts a lost connection", async ({ page, example }) => {
  let lost = true;
  await page.route("**/berth.v1.*/*", (route) => (lost ? route.abort() : route.continue()));
  await page.goto(example.url);
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached");
  await expect(link(page, "Reconnecting")).toBeVisible();
  lost = false;
  await expect(link(page, "Live revision 6")).toBeVisible();
  await expect(verdict(page)).toContainText("1 pod is pending");
});

test("a server that hangs is not shown as live", async ({ page, server }) => {
  await server.startExample();
  await page.clock.install();
  await page.goto(`${server.url}/#/history`);
  await expect(link(page, "Live revision 6")).toBeVisible();
  server.freeze(true);
  await expect(async () => {
    await page.clock.fastForward(5000);
    await expect(link(page, "Not answering")).toBeVisible({ timeout: 100 });
  }).toPass({ intervals: [100] });
  await expect(page.getByRole("alert")).toContainText("what is shown may be out of date");
  server.freeze(false);
  await expect(link(page, "Live revision 6")).toBeVisible();
});

test("a failed question can be asked again", async ({ page, example }) => {
  await page.goto(`${example.url}/#/history`);
  await expect(link(page, "Live revision 6")).toBeVisible();
  let lost = true;
  await page.route("**/Resilience", (route) => (lost ? route.abort() : route.continue()));
  await tab(page, "Resilience").click();
  await expect(page.getByRole("alert")).toBeVisible();
  lost = false;
  await button(page, "Try again").click();
  await expect(verdict(page)).toContainText("every replica of shop/cart");
});

test("the example stops cleanly on Ctrl-C, though a page is watching", async ({ page, server }) => {
  await server.startExample();
  await page.goto(server.url);
  await expect(link(page, "Live revision 6")).toBeVisible();
  expect(await server.stop()).toBe(0);
  await expect(link(page, "Reconnecting")).toBeVisible();
});

test("the theme follows the system until it is switched", async ({ page, example }) => {
  const [light, dark] = ["rgb(245, 246, 248)", "rgb(14, 17, 22)"];
  await page.goto(example.url);
  await expect(page.locator("html")).toHaveCSS("background-color", light);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("html")).toHaveCSS("background-color", dark);
  await button(page, "Switch between light and dark").click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("background-color", light);
});

test("the keyboard alone gets from the first page to a fix", async ({ page, example }) => {
  await page.goto(example.url);
  await settled(page, "Overview");
  for (const target of [button(page, "Skip to the content"), link(panel(page, "Pending, by cause"), /^search /), link(page, "Try: prefer disk=nvme")]) {
    await expect(target).toBeAttached();
    for (let i = 0; i < 50 && !(await target.evaluate((element) => element.matches(":focus"))); i++) await page.keyboard.press("Tab");
    await expect(target).toBeFocused();
    await expect(target).toHaveCSS("outline-style", "solid");
    await page.keyboard.press("Enter");
  }
  await expect(verdict(page)).toContainText("goes to node-b1");
});

test("no view is wider than a phone", async ({ page, example }) => {
  await page.setViewportSize({ width: 375, height: 700 });
  for (const [title, address] of [
    ["Explain", "explain?object=Deployment/shop/search"], ["Capacity", "capacity?object=Deployment/shop/api"],
    ["Rollout", "rollout?object=Deployment/shop/payments"], ["What if", `whatif?do=fail:${ZONE}=lab-a`],
    ["Overview", "overview"], ["Gate", "gate"], ["Upgrade", "upgrade?nodes=lab-a"], ["Consolidate", "consolidate"],
    ["Resilience", "resilience"], ["History", "history"], ["Audit", "audit"], ["Cluster", "cluster?node=node-c2"],
  ] as const) {
    await page.goto(`${example.url}/#/${address}`);
    await settled(page, title);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), title).toBeLessThanOrEqual(375);
  }
  await expect(panel(page, "node-c2")).toBeInViewport();
});

test("in a narrow window, a new verdict scrolls into view", async ({ page, example }) => {
  await page.setViewportSize({ width: 420, height: 600 });
  await page.goto(`${example.url}/#/explain?object=search`);
  const last = link(page, /^Try:/).last();
  await last.evaluate((element) => element.scrollIntoView());
  await expect(verdict(page)).not.toBeInViewport();
  await last.click();
  await expect(verdict(page)).toContainText("Trying a fix");
  await expect(verdict(page)).toBeInViewport({ ratio: 1 });
});
