// How a pasted manifest is taken.
import { about, button, editor, exampleDeployment, expect, link, panel, paste, rows, test, verdict } from "./fixtures";
import { controller } from "./server";

const podWith = (metadata: string, resources: string) => `apiVersion: v1
kind: Pod
metadata: {${metadata}}
spec:
  containers:
    - name: app
      image: app
      resources:
${resources.replace(/^/gm, "        ")}
`;

const tooLarge = 'requests: {cpu: "9"}';

for (const [name, manifest, line] of [
  ["a generateName", `# A comment\n---\n${podWith("generateName: big-", "requests: {cpu: 1m}")}---\n${podWith("generateName: big-", tooLarge)}`, 21],
  ["an empty namespace", podWith('name: big, namespace: ""', tooLarge), 9],
  ["a key that is given twice", podWith("name: big", 'requests:\n  cpu: "1"\n  cpu: "9"'), 11],
  ["limits and no requests", podWith("name: big", 'limits:\n  memory: 1Gi\n  cpu: "9"'), 11],
] as const) {
  test(`a pod with ${name} has the right line marked, and its fix can be tried`, async ({ page, example }) => {
    await page.goto(about(example, "explain", manifest));
    await expect(panel(page, "Manifest").locator("mark")).toHaveText(['cpu: "9"']);
    await expect(panel(page, "Manifest").locator(".marked")).toHaveAttribute("data-line", String(line));
    await link(page, /^Try: lower .*cpu/).first().click();
    await expect(verdict(page)).toContainText(/goes to node-a1.*Trying a fix/);
    await button(page, "Keep it").click();
    await expect(verdict(page)).not.toContainText("Trying");
    await expect(verdict(page)).toContainText("goes to");
  });
}

test("a fix that is tried can be copied, and one to a stored object says what it lacks", async ({ page, context, example }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(about(example, "explain", `# Mine\n${podWith("name: big", tooLarge)}`));
  await link(page, /^Try: lower .*cpu/).first().click();
  await button(page, "Copy").click();
  await expect(button(page, "Copied")).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/^# Mine\n.*cpu: "6"/s);
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download").click()]);
  expect(download.suggestedFilename()).toBe("fixed.yaml");

  await page.goto(`${example.url}/#/rollout?object=payments`);
  await link(page, "Try: set maxSurge 0").click();
  await expect(panel(page, "Manifest")).toContainText("Berth stores no env, command or args");
  await button(page, "Keep it").click();
  await expect(button(page, "Edit the manifest")).toBeVisible();
  await expect(verdict(page)).toContainText("completes");
});

const sized = (name: string, replicas: number, cpu: string, podSpec = {}) => controller("Deployment", name, podSpec, cpu, { replicas }, "shop");

test("of two Deployments, the one that the other crowds out is helped by more nodes", async ({ page, example }) => {
  await page.goto(about(example, "explain", sized("small", 12, "1"), sized("big", 1, "6")));
  await expect(verdict(page)).toContainText("shop/big-0 fits no node");
  await expect(panel(page, "Fixes")).toContainText("More nodes of an existing kind would help.");
  await expect(panel(page, "When it stopped fitting")).toContainText("by itself");
  await expect(panel(page, "Nodes to add")).toContainText("all 13 pods would run");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a zone has room for the one of two Deployments that can run there", async ({ page, example }) => {
  await page.goto(about(example, "capacity", sized("anywhere", 1, "1"), sized("fast", 1, "1", { nodeSelector: { disk: "nvme" } })));
  await expect(verdict(page)).toContainText("whole sets");
  // The whole CPUs that are free on each zone's untainted nodes.
  expect((await rows(page, "Room by zone")).map(([zone, , , room]) => [zone, room])).toEqual([["lab-c", "1"], ["lab-b", "5"], ["lab-a", "8"]]);
});

test("a changed Deployment that lacks no replica gets the verdict on its rollout", async ({ page, example }) => {
  await page.goto(about(example, "explain", exampleDeployment("payments").replace("5.0.3", "5.1.0")));
  await expect(verdict(page)).toContainText("The release fails for shop/payments.");
  await page.goto(about(example, "explain", exampleDeployment("cart").replace("1.9.0", "2.0.0")));
  await expect(verdict(page)).toContainText("The release passes");
  await page.goto(about(example, "explain", exampleDeployment("cart").replace("1.9.0", "2.0.0").replace("replicas: 3", "replicas: 4")));
  await expect(verdict(page)).toContainText(/^Unknown: .*goes to/);
  await link(page, "Play the rollout in the gate").click();
  await expect(verdict(page)).toContainText("The release passes");
});

test("a manifest with no namespace is told where it was put, and can be put elsewhere", async ({ page, example }) => {
  await page.goto(about(example, "rollout", exampleDeployment("payments").replace(", namespace: shop", "")));
  await expect(page.getByRole("alert")).toContainText("payments would be new in default, and shop has one of that name.");
  await expect(verdict(page)).toContainText("The rollout of default/payments completes");
  await expect(verdict(page)).toHaveClass("verdict info");
  await link(page, "Ask in shop").click();
  await expect(verdict(page)).toContainText("The rollout of shop/payments stalls.");
  await expect(page.getByText("In namespace shop, as the manifest names none")).toBeVisible();
  await button(page, "Edit the manifest").click();
  await page.getByLabel("Namespace").fill("default");
  await button(page, "Ask about this").click();
  await expect(verdict(page)).toContainText("default/payments");
});

test("a misspelt field comes before the verdict, which is then no success", async ({ page, example }) => {
  await page.goto(about(example, "explain", podWith("name: big", 'request: {cpu: "9"}')));
  await expect(page.getByRole("alert")).toContainText("resources.request");
  await expect(verdict(page)).toHaveClass("verdict info");
  expect((await page.getByRole("alert").boundingBox())!.y).toBeLessThan((await verdict(page).boundingBox())!.y);
});

test("an error leaves the editor open, with the line's number beside the line", async ({ page, example }) => {
  const broken = `${"# A comment\n".repeat(40)}kind: Pod\n\tmetadata: {}\n`;
  await page.goto(`${example.url}/#/explain`);
  await paste(page, broken);
  await expect(page.getByRole("alert")).toContainText("line 42");
  await expect(editor(page)).toHaveValue(broken);
  const gutter = page.locator(".editor pre");
  await expect(gutter).toHaveText(/^1\n2\n.*\n42\n43$/s);
  await editor(page).evaluate((area) => (area.scrollTop = 400));
  await expect(gutter).toHaveJSProperty("scrollTop", 400);
  await paste(page, podWith("name: mended", "{}"));
  await expect(verdict(page)).toContainText("default/mended goes to");
  await expect(editor(page)).toBeHidden();
});
