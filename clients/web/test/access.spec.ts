import type { Page } from "@playwright/test";

import { button, expect, figure, link, panel, paste, settled, startGuarded, tab, test, verdict } from "./fixtures";

async function signIn(page: Page, token: string) {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.keyboard.press("Enter");
}

test.beforeEach(({ server }) => startGuarded(server));

test("a wrong token is refused, and a right one opens the address that was asked for", async ({ page, server }) => {
  await page.goto(`${server.url}/#/resilience`);
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
  await signIn(page, "wrong-token");
  await expect(page.getByRole("alert")).toHaveText("The server did not accept that token.");

  await signIn(page, "admin-token");
  await expect(verdict(page)).toContainText("every replica of cart");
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
  await expect(figure(page, "Nodes")).toHaveText("6");
  await tab(page, "Resilience").click();
  await settled(page, "Resilience");
  await expect(page.getByRole("alert")).toContainText("This token may not ask that");
  await button(page, "Use another token").click();
  await signIn(page, "admin-token");
  await expect(verdict(page)).toContainText("every replica of cart");
});

test("a caller confined to a namespace explains its workloads, and is offered only what it may try", async ({ page, server }) => {
  await page.goto(`${server.url}/#/explain?object=Deployment/shop/search`);
  await signIn(page, "developer-token");
  await expect(verdict(page)).toContainText("none of the 6 has both");
  await expect(page.getByRole("button", { name: "Not live" })).toBeVisible();
  await expect(panel(page, "Fixes")).toContainText("kubectl patch deployment search");
  await expect(link(page, /^Try:/)).toHaveCount(0);
  await settled(page, "Explain");
  await expect(page.getByRole("alert")).toHaveCount(0);

  const manifest = (namespace: string) =>
    `{apiVersion: v1, kind: Pod, metadata: {name: new, namespace: ${namespace}}, spec: {nodeSelector: {disk: tape}, containers: [{name: app, image: app}]}}`;
  await button(page, "Paste a manifest").click();
  await paste(page, manifest("shop"));
  await expect(panel(page, "Fixes")).toContainText(/Label node-\w+ disk=tape/);
  await expect(link(page, "Try: label")).toHaveCount(0);
  await link(page, "Try: prefer disk=tape").click();
  await expect(verdict(page)).toContainText("shop/new goes to");

  await button(page, "Edit the manifest").click();
  await paste(page, manifest("default"));
  await expect(page.getByRole("alert")).toContainText("This token may not ask that");
});
