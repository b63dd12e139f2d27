import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { type OptionValues, UsageError } from "@nodeyard/config";
import { resolveInRepository } from "@nodeyard/config/release";
import { defineCommand } from "./command.ts";

const OPTIONS = {
  once: { help: "exit after the last step, with a status other than 0 if one failed" },
  simulated: { help: "simulate the machines, also where real ones could run" },
  only: { value: "PART", help: "play one part: cluster (the hosted cluster) or services (the other steps)" },
} as const;

interface DemoBundle {
  runDemo(options: OptionValues<typeof OPTIONS>): Promise<void>;
}

export const demo = defineCommand({
  summary: "Show a hosted cluster and both ways of getting nodes, on local Kubernetes components.",
  details:
    "It needs Go, and the hosted cluster needs root on Linux. The first run fetches and builds its tools, which takes minutes.",
  options: OPTIONS,
  async run(_, options) {
    if (options.only !== undefined && !["cluster", "services"].includes(options.only))
      throw new UsageError(`--only "${options.only}" is not a part of the demo. Write cluster or services.`);
    // A bundle of its own keeps the lab out of this one. It runs in this process, so it gets the command's signals.
    const path = resolveInRepository("packages/demo/dist/main.js");
    if (!existsSync(path))
      throw new Error(`${path} is missing. In a clone, run \`npm run build\`. Otherwise install nodeyard again.`);
    const bundle = (await import(pathToFileURL(path).href)) as DemoBundle;
    // It has its own copy of every error class, so whatever it throws exits with 1. Its options are checked here.
    await bundle.runDemo(options);
  },
});
