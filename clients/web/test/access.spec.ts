import { button, editor, enter, expect, figure, link, panel, paste, settled, signIn, startGuarded, tab, test, verdict } from "./fixtures";

test.beforeEach(({ server }) => startGuarded(server));

test("a wrong token is refused, and a right one opens the address that was asked for", async ({ page, server }) => {
  await page.goto(`${server.url}/#/resilience`);
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
  await signIn(page, "wrong-token");
  await expect(page.getByRole("alert")).toHaveText("The server did not accept that token.");

  await signIn(page, "admin-token");
  await expect(verdict(page)).toContainText("every replica of shop/cart");
  await page.reload();
  await expect(link(page, "Live revision 1")).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify([localStorage, document.cookie, location.href]))).not.toContain("admin-token");

  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await expect(verdict(page)).toBeHidden();
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("admin-token");
});

test("a token that lacks a right is told so, and can be swapped", async ({ page, server }) => {
  await page.goto(server.url);
  await signIn(page, "auditor-token");
  await expect(panel(page, "Pending")).toContainText("search"); // from the standing answers
  await tab(page, "Cluster").click();
  await expect(figure(page, "Nodes")).toHaveText("6");
  await tab(page, "Resilience").click();
  await settled(page, "Resilience");
  await expect(page.getByRole("alert")).toContainText("This token may not ask that");
  await button(page, "Use another token").click();
  await signIn(page, "admin-token");
  await expect(verdict(page)).toContainText("every replica of shop/cart");
});

test("a caller confined to a namespace explains its workloads, and is offered only what it may try", async ({ page, server }) => {
  await page.goto(`${server.url}/#/explain?object=Deployment/shop/search`);
  await signIn(page, "developer-token");
  await expect(verdict(page)).toContainText("none of the 6 has both");
  await expect(page.getByRole("button", { name: "Not live" })).toBeVisible();
  await link(page, "Try: prefer disk=nvme").click();
  await expect(verdict(page)).toContainText("goes to node-b1");
  await expect(panel(page, "Fixes")).toContainText("kubectl patch deployment search");
  await settled(page, "Explain");
  await expect(page.getByRole("alert")).toHaveCount(0);

  const manifest = (namespace: string) =>
    `{apiVersion: v1, kind: Pod, metadata: {name: new, namespace: ${namespace}}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 7}}}]}}`;
  await button(page, "Paste a manifest").click();
  await paste(page, manifest("shop"));
  await expect(panel(page, "Fixes")).toContainText("Add a node");
  await expect(link(page, "Try: add a node")).toHaveCount(0);
  await link(page, "Try: lower the cpu request").click();
  await expect(verdict(page)).toContainText("shop/new goes to");

  await button(page, "Edit the manifest").click();
  await paste(page, manifest("default"));
  await expect(page.getByRole("alert")).toContainText("This token may not ask that");
});

test("a confined caller lands on their namespace, and sees only the views that they can use", async ({ page, server }) => {
  await page.goto(server.url);
  await signIn(page, "developer-token");
  await expect(page.getByRole("heading", { name: "Which namespace is yours?" })).toBeVisible();
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Overview", "Explain", "Gate", "Capacity"]);
  await enter(page, "Namespace", "shop");
  await expect(verdict(page)).toHaveText("1 pod is pending in shop, of 1 workload.");
  await expect(panel(page, "If a zone fails")).toContainText("cart");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await tab(page, "Capacity").click();
  await enter(page, "Workload", "api");
  await expect(verdict(page)).toContainText("5 more replicas fit.");
});

test("unsent text outlasts a change of view, and signing out clears it with all that was sent", async ({ page, server }) => {
  await page.goto(`${server.url}/#/explain`);
  await signIn(page, "admin-token");
  await paste(page, "{apiVersion: v1, kind: Pod, metadata: {name: secret}, spec: {containers: [{name: app, image: app}]}}");
  await expect(verdict(page)).toContainText("default/secret goes to");
  await button(page, "Edit the manifest").click();
  await editor(page).fill("# secret, and half written");
  await tab(page, "Capacity").click();
  await expect(editor(page)).toHaveValue("# secret, and half written");
  await tab(page, "What if").click();
  await page.getByLabel("Zone or nodes").fill("secret-zone");
  await tab(page, "Gate").click();
  await expect(editor(page)).toHaveValue("# secret, and half written");
  await tab(page, "What if").click();
  await expect(page.getByLabel("Zone or nodes")).toHaveValue("secret-zone");

  await button(page, "Sign out").click();
  await signIn(page, "admin-token");
  await tab(page, "Explain").click();
  await expect(editor(page)).toHaveValue("");
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("secret");
});

test("a namespace that is given before the token is known to be confined becomes the caller's own", async ({ page, server }) => {
  await page.goto(`${server.url}/#/overview?namespace=shop`);
  await signIn(page, "developer-token");
  await expect(verdict(page)).toContainText("pending in shop");
  await tab(page, "Explain").click();
  await expect(page.getByRole("combobox", { name: "Namespace" })).toHaveValue("shop");
});

test("a new token is not shown as live on the strength of the last", async ({ page, server }) => {
  await page.goto(server.url);
  await signIn(page, "admin-token");
  await expect(link(page, /^Live revision/)).toBeVisible();
  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await page.route("**/Status", () => {}); // it is never answered
  await signIn(page, "developer-token");
  await expect(link(page, "Connecting")).toBeVisible();
});
