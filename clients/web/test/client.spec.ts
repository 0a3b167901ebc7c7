// The client as a portal gets it: from the archive that `npm pack` makes.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";

import * as client from "@berthproject/client";
import { expect, startGuarded, test } from "./fixtures";
import { examples, repository } from "./server";

const run = promisify(execFile);
const web = join(repository, "clients/web");
let portal = "";

// Only the dependencies that the archive declares are linked in, so no registry is needed.
test.beforeAll(async () => {
  portal = mkdtempSync(join(tmpdir(), "berth-portal-"));
  await run("npm", ["pack", "--offline", "--pack-destination", portal], { cwd: web });
  const installed = join(portal, "node_modules/@berthproject/client");
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", readdirSync(portal).find((name) => name.endsWith(".tgz"))!, "-C", installed, "--strip-components=1"], { cwd: portal });
  const { dependencies } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    mkdirSync(dirname(join(portal, "node_modules", name)), { recursive: true });
    symlinkSync(join(web, "node_modules", name), join(portal, "node_modules", name));
  }

  const guide = /```ts\n(.*?)```/s.exec(readFileSync(join(repository, "docs/api.md"), "utf8"))![1]!;
  writeFileSync(join(portal, "guide.ts"), guide);
  writeFileSync(join(portal, "package.json"), '{"type": "module"}');
  cpSync(join(web, "example/preflight.ts"), join(portal, "preflight.ts"));
  await run(join(web, "node_modules/.bin/tsc"), ["--strict", "--module", "nodenext", "--types", "node", "preflight.ts", "guide.ts"], { cwd: portal });
});

test.afterAll(() => rmSync(portal, { recursive: true, force: true }));

test("the client has every service of the API", () => {
  const folder = join(repository, "proto/berth/v1");
  const source = readdirSync(folder).filter((name) => name.endsWith(".proto")).map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
  const services = [...source.matchAll(/^service (\w)(\w+)Service/gm)];
  expect(Object.keys(client.createBerth({ baseUrl: "" })).sort()).toEqual(services.map(([, first, rest]) => first!.toLowerCase() + rest).sort());
  expect(Object.keys(client)).toEqual(expect.arrayContaining(services.map(([, first, rest]) => `${first}${rest}Service`)));
});

test("the example runs in Node", async ({ server }) => {
  await startGuarded(server);
  const preflight = (file: string, BERTH_TOKEN: string) => run(process.execPath, ["preflight.js", server.url, join(examples, file)], { cwd: portal, env: { BERTH_TOKEN } });
  expect((await preflight("checkout.yaml", "developer-token")).stdout).toContain("shop/checkout-0 goes to node-");
  await expect(preflight("cluster/search.yaml", "developer-token")).rejects.toMatchObject({ code: 1, stdout: expect.stringContaining("fix: prefer disk=nvme") });
  await expect(preflight("checkout.yaml", "wrong-token")).rejects.toMatchObject({ stderr: expect.stringContaining("[unauthenticated]") });
});

test("room is reserved and released", async ({ server }) => {
  await startGuarded(server);
  const berth = client.createBerth({ baseUrl: server.url, token: async () => "admin-token" });
  const value = readFileSync(join(examples, "checkout.yaml"), "utf8");
  await berth.placement.schedule({ workload: { manifests: [{ content: { case: "text", value } }] }, reserve: { id: "release", ttl: { seconds: 3600n } } });
  const { reservations } = await berth.reservation.listReservations({});
  expect(reservations.map(({ id, holds }) => [id, holds.length])).toEqual([["release", 3]]);
  expect((await berth.reservation.release({ id: "release" })).released).toBe(true);
});

test("the guide's code runs in a page of an allowed origin, and of no other", async ({ context, server }) => {
  const { outputFiles } = await build({ entryPoints: [join(portal, "guide.js")], bundle: true, write: false, globalName: "guide" });
  const sites = [0, 1].map(() => createServer((_, response) => response.end("A portal")).listen(0, "127.0.0.1"));
  try {
    await Promise.all(sites.map((site) => once(site, "listening")));
    const [allowed, other] = sites.map((site) => `http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    await startGuarded(server, "--allow-origin", allowed!);
    const page = await context.newPage();
    const check = async (origin: string, manifest: string) => {
      await page.goto(origin);
      return page.evaluate(`${outputFiles[0]!.text}; guide.check(...${JSON.stringify([server.url, "developer-token", manifest])})`);
    };
    const manifest = readFileSync(join(examples, "checkout.yaml"), "utf8");
    expect(await check(allowed!, manifest)).toMatchObject({ fits: true });
    expect(await check(allowed!, manifest.replace("namespace: shop", "namespace: default"))).toMatchObject({ fits: false, text: expect.stringContaining("lacks the right") });
    await expect(check(other!, manifest)).rejects.toThrow("Failed to fetch");
  } finally {
    for (const site of sites) site.close().closeAllConnections();
  }
});
