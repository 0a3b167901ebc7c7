import { readFileSync } from "node:fs";
import { join } from "node:path";

import { about, button, editor, exampleDeployment, expect, panel, paste, test, verdict } from "./fixtures";
import { examples } from "./server";

const checkout = readFileSync(join(examples, "checkout.yaml"), "utf8");
const payments = exampleDeployment("payments").replace("5.0.3", "5.1.0");

test("a pasted release gets a verdict for each workload, and a failing one leads to a what-if", async ({ page, example }) => {
  await page.goto(`${example.url}/#/gate`);
  await paste(page, `${checkout}---\n# Source: shop/templates/payments.yaml\n${payments}`);
  await expect(verdict(page)).toContainText("The release fails for shop/payments.");
  await expect(panel(page, "Workloads").getByRole("listitem")).toHaveText([
    /^Failpayments.*Updated · shop\/templates\/payments.yaml.*rollout-stalls/, /^Passcheckout.*New · starts 3 pods · line \d/,
  ]);
  await button(page, "Apply it in a what-if").click();
  await expect(verdict(page)).toContainText("1 rollout stalled");
});

test("dropped files make one release, however they were saved", async ({ page, example }) => {
  const files = [Buffer.from(`\uFEFF${checkout.replaceAll("\n", "\r\n")}`, "utf16le"), Buffer.from(`\uFEFF${exampleDeployment("cart").trimEnd()}`)];
  await page.goto(`${example.url}/#/gate`);
  const dataTransfer = await page.evaluateHandle((contents) => {
    const dropped = new DataTransfer();
    for (const bytes of contents) dropped.items.add(new File([Uint8Array.from(bytes)], "a.yaml"));
    return dropped;
  }, files.map((bytes) => [...bytes]));
  await editor(page).dispatchEvent("drop", { dataTransfer });
  await expect(editor(page)).toHaveValue(/name: checkout.*\n---\n.*name: cart/s);
  await button(page, "Ask about this").click();
  await expect(verdict(page)).toHaveText("The release passes: 2 workloads judged, and none would suffer.");
});

test("a release can be asked to survive a zone's loss", async ({ page, example }) => {
  await page.goto(about(example, "gate", checkout.replace("      containers:", "      nodeSelector: {disk: nvme}\n      containers:")));
  await expect(verdict(page)).toHaveClass("verdict good");
  await page.getByLabel("Survive").selectOption("zone");
  await expect(panel(page, "Workloads")).toContainText("does-not-survive");
});
