// The console as it is deployed: over TLS, on a mirror of a real API server, which also knows its users.
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { button, enter, expect, figure, link, paste, signIn, tab, test, verdict } from "./fixtures";
import { Plane } from "./plane";
import { examples, pod, Server } from "./server";

let plane: Plane;
let server: Server;

test.use({ ignoreHTTPSErrors: true }); // nobody has signed the certificate

test.beforeAll(async () => {
  [plane, server] = [new Plane(), new Server()];
  await plane.start();
  await plane.kubectl("create", ...["cluster/namespace.yaml", "cluster/nodes.yaml", "access/policy.yaml"].map((file) => `--filename=${join(examples, file)}`));
  for (const name of ["default", "pipeline", "operator"]) await plane.kubectl("create", "serviceaccount", name, "--namespace=shop");
  await plane.kubectl("create", "clusterrolebinding", "operator", "--clusterrole=berth-admin", "--serviceaccount=shop:operator");
  await server.start("--kubeconfig", plane.kubeconfig, "--auth-token-review", "--auth-access-review", "--tls-cert", plane.tls.certificate, "--tls-key", plane.tls.key);
});

test.afterAll(async () => {
  await server.remove();
  await plane.remove();
});

const tokenOf = (account: string, ...flags: string[]) => plane.kubectl("create", "token", account, "--namespace=shop", ...flags);

test("over TLS, the cluster's tokens sign in with the cluster's rights", async ({ page }) => {
  const response = await page.goto(`${server.url}/#/cluster`);
  expect(await response!.securityDetails()).toMatchObject({
    protocol: "TLS 1.3", subjectName: new X509Certificate(readFileSync(plane.tls.certificate)).subject.replace("CN=", ""),
  });
  await signIn(page, await tokenOf("operator")); // which is meant for the API server
  await expect(page.getByRole("alert")).toHaveText("The server did not accept that token.");
  await signIn(page, await tokenOf("operator", "--audience=berth"));
  await expect(figure(page, "Nodes")).toHaveText("6");
  await expect(link(page, /^Live revision/)).toBeVisible();

  await button(page, "Sign out").click();
  await signIn(page, await tokenOf("pipeline", "--audience=berth"));
  await enter(page, "Namespace", "shop");
  await expect(verdict(page)).toHaveText("No pod is pending in shop.");
  await tab(page, "Explain").click();
  await paste(page, JSON.stringify({ ...pod("new", {}), metadata: { name: "new" } }));
  await expect(verdict(page)).toContainText("shop/new goes to");
});

test("a mirror that loses its API server is marked stale until it has caught up", async ({ page }) => {
  await page.goto(`${server.url}/#/cluster`);
  await signIn(page, await tokenOf("operator", "--audience=berth"));
  await expect(figure(page, "Nodes")).toHaveText("6");
  plane.freeze(true);
  await expect(page.getByRole("alert").filter({ hasText: "copy of the cluster is stale" })).toBeVisible();
  await expect(link(page, /^Live/)).toBeHidden();
  plane.freeze(false);
  await plane.kubectl("delete", "node", "node-c2");
  await expect(figure(page, "Nodes")).toHaveText("5");
  await expect(link(page, /^Live revision/)).toBeVisible();
  await expect(page.getByText("stale")).toHaveCount(0);
});
