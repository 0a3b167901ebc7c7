// Runs a real etcd and kube-apiserver on free loopback ports. `make control-plane` installs them.
import { execFile, spawn, type ChildProcess } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "@playwright/test";

import { repository } from "./server";

const env = { ...process.env, PATH: [process.env.KUBEBUILDER_ASSETS, join(repository, ".tools/control-plane/bin"), process.env.PATH].filter(Boolean).join(delimiter) };

async function freePorts(count: number) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const ports = listeners.map((listener) => (listener.address() as AddressInfo).port);
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")));
  return ports;
}

export class Plane {
  private readonly folder = mkdtempSync(join(tmpdir(), "berth-plane-"));
  private readonly children: ChildProcess[] = [];
  /** An administrator's. */
  readonly kubeconfig = this.path("kubeconfig");
  /** The API server makes these for 127.0.0.1. */
  readonly tls = { certificate: this.path("apiserver.crt"), key: this.path("apiserver.key") };

  private path(name: string) {
    return join(this.folder, name);
  }

  private async run(program: string, ...words: string[]) {
    const log = openSync(this.path("log"), "a");
    const child = spawn(program, words, { env, stdio: ["ignore", log, log] });
    await once(child, "spawn");
    this.children.unshift(child);
  }

  async start() {
    const [storage, peers, api] = (await freePorts(3)).map((port) => `127.0.0.1:${port}`) as [string, string, string];
    const [token, accounts] = [randomUUID(), this.path("accounts.key")];
    writeFileSync(accounts, generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }));
    writeFileSync(this.path("tokens.csv"), `${token},admin,admin,system:masters\n`);
    writeFileSync(this.kubeconfig, JSON.stringify({
      apiVersion: "v1", kind: "Config", "current-context": "plane", contexts: [{ name: "plane", context: { cluster: "plane", user: "plane" } }],
      clusters: [{ name: "plane", cluster: { server: `https://${api}`, "certificate-authority": this.tls.certificate } }], users: [{ name: "plane", user: { token } }],
    }));
    await this.run(
      "etcd", `--data-dir=${this.path("etcd")}`, "--unsafe-no-fsync", `--listen-client-urls=http://${storage}`, `--advertise-client-urls=http://${storage}`,
      `--listen-peer-urls=http://${peers}`, `--initial-advertise-peer-urls=http://${peers}`, `--initial-cluster=default=http://${peers}`,
    );
    await this.run(
      "kube-apiserver", `--etcd-servers=http://${storage}`, `--cert-dir=${this.folder}`, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
      `--secure-port=${api.split(":")[1]}`, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16", "--authorization-mode=RBAC",
      `--token-auth-file=${this.path("tokens.csv")}`, `--service-account-issuer=https://${api}`, `--service-account-key-file=${accounts}`,
      `--service-account-signing-key-file=${accounts}`, "--disable-admission-plugins=TaintNodesByCondition",
    );
    await expect(() => this.kubectl("get", "--raw=/readyz")).toPass({ timeout: 120_000 })
      .catch(() => Promise.reject(new Error(`The API server is not ready:\n${readFileSync(this.path("log"), "utf8").slice(-2000)}`)));
  }

  async kubectl(...words: string[]) {
    return (await promisify(execFile)("kubectl", [`--kubeconfig=${this.kubeconfig}`, `--cache-dir=${this.path("cache")}`, ...words], { env })).stdout.trim();
  }

  /** Stops the API server in its tracks with its connections open, or lets it go on. */
  freeze(frozen: boolean) {
    this.children[0]!.kill(frozen ? "SIGSTOP" : "SIGCONT");
  }

  async remove() {
    for (const child of this.children) {
      if (child.kill("SIGKILL")) await once(child, "exit");
    }
    rmSync(this.folder, { recursive: true });
  }
}
