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

  start(...flags: string[]) {
    return this.run(program, ["serve", ...flags], "msg=serving");
  }

  /** Starts the server of `make run`. */
  startExample() {
    return this.run(join(examples, "serve.sh"), [program], "Ctrl-C stops the server");
  }

  private async run(command: string, words: string[], ready: string) {
    const child = spawn(command, [...words, "--data-dir", join(this.folder, "data"), "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"]);
    const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
    this.stop = () => (child.kill("SIGINT"), closed);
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
    this.url = `http://${/msg=serving .*http=(\S+)/.exec(log)![1]}`;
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
