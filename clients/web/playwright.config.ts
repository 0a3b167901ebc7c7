import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const executablePath = process.env.CHROMIUM ?? process.env.PATH?.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
if (!executablePath) throw new Error("There is no chromium on PATH. Install it, or set CHROMIUM to a browser's path.");

export default defineConfig({
  testDir: "test",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1360, height: 900 },
    screenshot: "only-on-failure",
    contextOptions: { reducedMotion: "reduce" }, // with no GPU, an animation takes the processor from the server
    launchOptions: {
      executablePath,
      args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
    },
  },
});
