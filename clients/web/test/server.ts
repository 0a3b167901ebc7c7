// Runs bin/berth, as `make build` left it, on free loopback ports.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { createBerth } from "@berthproject/client";

export const repository = resolve(import.meta.dirname, "../../..");
export const examples = join(repository, "examples");
const program = join(repository, "bin/berth");

export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), "berth-web-"));
  url = "";
  /** Sends Ctrl-C's signal, and resolves to the exit status once nothing holds the log open. */
  stop: () => Promise<number | null> = async () => null;

  /** Stops it in its tracks with its connections open, or lets it go on. */
  freeze: (frozen: boolean) => void = () => {};

  start(...flags: string[]) {
    return this.run(program, ["serve", ...flags], "msg=serving");
  }

  /** Starts the server of `make run`. */
  startExample() {
    return this.run(join(examples, "serve.sh"), [program, "--standing-cpu", "100m"], "Ctrl-C stops the server");
  }

  private async run(command: string, words: string[], ready: string) {
    const child = spawn(command, [...words, "--data-dir", join(this.folder, "data"), "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"]);
    const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
    this.freeze = (frozen) => child.kill(frozen ? "SIGSTOP" : "SIGCONT");
    this.stop = () => (this.freeze(false), child.kill("SIGINT"), closed);
    let log = "";
    await new Promise((resolve, reject) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => {
          log += `${line}\n`;
          if (line.includes(ready)) resolve(undefined);
        });
      }
      child.on("error", reject).on("close", () => reject(new Error(`The server ended:\n${log}`)));
    });
    this.url = `${words.includes("--tls-cert") ? "https" : "http"}://${/msg=serving .*http=(\S+)/.exec(log)![1]}`;
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  async apply(...items: object[]) {
    const value = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    await createBerth({ baseUrl: this.url }).inventory.apply({ changes: [{ change: { case: "put", value: { content: { case: "text", value } } } }] });
  }
}

export const ZONE = "topology.kubernetes.io/zone";

export const node = (name: string, labels: Record<string, string>, spec = {}) => ({
  apiVersion: "v1", kind: "Node", metadata: { name, labels }, spec, status: { allocatable: { cpu: "4", memory: "16Gi", pods: "110" } },
});

export const pod = (name: string, spec: object, cpu = "1") => ({
  apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "default" },
  spec: { containers: [{ name: "app", image: "app", resources: { requests: { cpu } } }], ...spec },
});

/** A controller whose pods are labelled with its name. */
export const controller = (kind: string, name: string, podSpec: object, cpu = "1", spec: object = {}, namespace: string | undefined = "default") => ({
  apiVersion: kind === "Job" ? "batch/v1" : "apps/v1", kind, metadata: { name, namespace },
  spec: { ...(kind !== "Job" && { selector: { matchLabels: { app: name } } }), template: { metadata: { labels: { app: name } }, spec: pod(name, podSpec, cpu).spec }, ...spec },
});

/** One of a controller's pods, which is ready if it has a node. */
export function podOf({ apiVersion, kind, metadata, spec }: ReturnType<typeof controller>, name: string, more: { nodeName?: string; affinity?: object } = {}) {
  return {
    apiVersion: "v1", kind: "Pod", spec: { ...spec.template.spec, ...more },
    metadata: { name, namespace: metadata.namespace, labels: spec.template.metadata.labels, ownerReferences: [{ apiVersion, kind, name: metadata.name, controller: true }] },
    status: more.nodeName ? { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } : { phase: "Pending" },
  };
}

/** A ReplicaSet, with a pod on each of some nodes. */
export function running(name: string, nodes: string[], podSpec: object = {}, cpu = "1", namespace = "default") {
  const set = controller("ReplicaSet", name, podSpec, cpu, { replicas: nodes.length }, namespace);
  return [set, ...nodes.map((nodeName, i) => podOf(set, `${name}-${i}`, { nodeName }))];
}

export const budget = (app: string, minAvailable: number) => ({
  apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name: app, namespace: "default" }, spec: { minAvailable, selector: { matchLabels: { app } } },
});
