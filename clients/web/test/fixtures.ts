import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";

import { examples, Server } from "./server";

export { expect };

export const test = base.extend<{ server: Server }, { example: Server }>({
  /** The example cluster, for tests that change nothing. */
  example: [async ({}, use) => {
    const server = new Server();
    try {
      await server.startExample();
      await use(server);
    } finally {
      await server.remove();
    }
  }, { scope: "worker" }],

  /** A server for one test, which starts it. */
  server: async ({}, use) => {
    const server = new Server();
    await use(server);
    await server.remove();
  },

  /** Fails the test on an uncaught error, a dialog, a breach of the policy or a request to another origin. */
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(`uncaught ${error}`));
    page.on("dialog", (dialog) => (faults.push(`dialog ${dialog.message()}`), dialog.dismiss()));
    page.on("console", (message) => message.text().startsWith("violation of") && faults.push(message.text()));
    let origin = "";
    page.on("request", (request) => {
      if (request.isNavigationRequest()) origin = new URL(request.url()).origin;
      else if (new URL(request.url()).origin !== origin) faults.push(`request to ${request.url()}`);
    });
    await page.addInitScript(() => addEventListener("securitypolicyviolation", (event) => console.log(`violation of ${event.effectiveDirective}`)));
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Starts the example's objects under the example's policy. Each token is its user's name, with "-token". */
export function startGuarded(server: Server, ...flags: string[]) {
  const tokens = join(server.folder, "tokens.csv");
  writeFileSync(tokens, "admin-token,admin,,platform\ndeveloper-token,developer,,shop-developers\nauditor-token,auditor\n");
  return server.start("--load", join(examples, "cluster"), "--standing-cpu", "100m", "--auth-tokens", tokens, "--auth-policy", join(examples, "access/policy.yaml"), ...flags);
}

export const panel = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const link = (within: Pick<Page, "getByRole">, name: string | RegExp) => within.getByRole("link", { name });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => link(page.getByRole("navigation"), name);
export const figure = (page: Page, name: string) => page.getByRole("group", { name, exact: true }).locator("strong");
export const verdict = (page: Page) => page.getByRole("status");

/** The cells of a table's body, a row at a time. */
export const rows = (page: Page, name: string) =>
  panel(page, name).locator("tbody tr").evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));

export const editor = (page: Page) => page.getByRole("textbox", { name: "Manifest" });

/** The first object of one of the example's files, which is its Deployment. */
export const exampleDeployment = (name: string) => readFileSync(join(examples, `cluster/${name}.yaml`), "utf8").split("---\n")[0]!;

/** The address of a view with a manifest in it. */
export const about = ({ url }: Server, view: string, ...objects: (string | object)[]) =>
  `${url}/#/${view}?${new URLSearchParams({ manifest: objects.map((object) => (typeof object === "string" ? object : JSON.stringify(object, null, 2))).join("\n---\n") })}`;

export async function signIn(page: Page, token: string) {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.keyboard.press("Enter");
}

export async function enter(page: Page, field: string, text: string) {
  await page.getByRole("combobox", { name: field, exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

export async function addChange(page: Page, change: string, fields: Record<string, string>) {
  await page.getByRole("combobox", { name: "Change" }).selectOption(change);
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await button(page, "Add the change").click();
}

export async function paste(page: Page, manifest: string) {
  await editor(page).fill(manifest);
  await button(page, "Ask about this").click();
}

/** Waits until every question on a view has its answer. */
export async function settled(page: Page, title: string) {
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(title);
  await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
}
