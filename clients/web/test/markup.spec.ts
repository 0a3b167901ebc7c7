import type { Page } from "@playwright/test";

import { expect, link, panel, paste, settled, tab, test, verdict } from "./fixtures";
import { node, pod, ZONE } from "./server";

const markup = "<img src=x onerror=alert(1)><b id=injected>";

async function showsAsText(page: Page, title: string) {
  await settled(page, title);
  await expect(page.getByRole("main")).toContainText(markup);
  await expect(page.locator("main img, #injected")).toHaveCount(0);
}

test("markup in a pasted label, a stored annotation or an address stays text", async ({ page, server }) => {
  await server.start();
  const plain = node("odd", {});
  await server.apply(plain);
  await server.apply({ ...plain, metadata: { name: "odd", annotations: { note: markup } } });
  await page.goto(`${server.url}/#/explain`);
  await paste(page, JSON.stringify({ ...pod("new", {}), metadata: { name: "new", labels: { note: markup } } }));
  await expect(verdict(page)).toContainText(`Invalid value: "${markup}"`);
  await showsAsText(page, "Explain");
  await page.goto(`${server.url}/#/whatif?${new URLSearchParams({ do: `drain:${markup}` })}`);
  await showsAsText(page, "What if");
  await tab(page, "History").click();
  await settled(page, "History");
  await expect(panel(page, "Revision 2").locator("ins")).toContainText("onerror=alert(1)");
  await expect(page.locator("main img, #injected")).toHaveCount(0);
});

// Like Kubernetes, the server refuses to store such a name or label. So it is given a
// stand-in of the same length, which is swapped for the markup in each of its answers.
test("markup in names, labels and taints stays text", async ({ page, server }) => {
  const standIn = "x".repeat(markup.length);
  await server.start();
  await server.apply(
    node(standIn, { [ZONE]: standIn, [standIn]: "key" }, { taints: [{ key: "note", value: standIn, effect: "NoSchedule" }] }),
    pod(standIn, { nodeName: standIn }), pod("waiting", {}),
  );
  await page.route(/\/berth\.v1\.\w+\/(?!Watch)/, async (route) => {
    const swap = (bytes: Buffer, from: string, to: string) => Buffer.from(bytes.toString("latin1").replaceAll(from, to), "latin1");
    const response = await route.fetch({ postData: swap(route.request().postDataBuffer() ?? Buffer.of(), markup, standIn) });
    const contentType = response.headers()["content-type"];
    await route.fulfill({ status: response.status(), contentType, body: swap(await response.body(), standIn, markup) });
  });

  await page.goto(server.url);
  await showsAsText(page, "Overview");
  await tab(page, "Cluster").click();
  await link(panel(page, markup), markup).click();
  await expect(page.getByRole("list", { name: "Labels" })).toContainText(`${markup}=key`);
  await expect(page.getByRole("list", { name: "Taints" })).toHaveText(`note=${markup}:NoSchedule`);
  await showsAsText(page, "Cluster");
  await link(page, /^waiting /).click();
  for (const view of ["Explain", "Capacity", "What if", "Resilience", "Upgrade", "Consolidate", "History", "Audit"]) {
    if (view !== "Explain") await tab(page, view).click();
    await showsAsText(page, view);
  }
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

test("the policy refuses markup that a script hands the page", async ({ context, example }) => {
  const page = await context.newPage();
  const response = await page.goto(example.url);
  expect(response!.headers()["content-security-policy"]).toContain("default-src 'none'");
  await expect(page.evaluate((text) => (document.body.innerHTML = text), markup)).rejects.toThrow("TrustedHTML");
});
