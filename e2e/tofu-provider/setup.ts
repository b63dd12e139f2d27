// tofu-provider with its chart's RBAC rules and Jobs, and a folder for a cloud.
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "@nodeyard/lab";
import type { Labels, TerraformSpec } from "@nodeyard/types";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { type ClaimOptions, createProviderFixture, installProvider } from "../support/provider.ts";

export const POLL = { interval: 250, timeout: 100_000 };

export async function setUpTofuProvider() {
  const lab = await labForFile();
  const host = await lab.addCluster("host", { kind: "api-only" });
  const own = {
    tofu: lab.tools.getPath("tofu"),
    cacheDirectory: join(lab.directory, "cache"),
    environmentIdleDelay: "2s",
  };
  const options = await installProvider(
    host,
    "tofu-provider",
    { ...own, pluginMirror: join(lab.directory, "mirror"), runs: { as: "jobs", max: 6 } },
    ["claims", "other"],
  );
  const jobs = await lab.addJobs(host, "tofu-provider", { namespace: "nodeyard", name: "tofu-run" });
  const services = [await lab.startService("tofu-provider", options)];
  const fixture = createProviderFixture(host);

  /** A NodeProvider with a cloud of its own, and the one type `t`. */
  const offer = async (terraform: Partial<TerraformSpec>, properties: Labels = {}) => {
    const name = createUniqueName("cloud");
    const cloud = join(lab.directory, name);
    mkdirSync(cloud);
    const nodeTypes = [{ name: "t", resources: { cpu: 2, memory: "4Gi" } }];
    const change = (next: Partial<TerraformSpec>, spec: object = {}) =>
      fixture.offer(name, { properties: { cloud, ...properties }, terraform: { nodeTypes, ...next }, ...spec });
    await change(terraform);
    const claim = (claimOptions?: ClaimOptions) => fixture.claim(name, "t", claimOptions);
    return {
      name,
      cloud,
      change,
      claim,
      published: () => fixture.getNodeType(name, "t"),
      files: () => readdirSync(cloud).sort(),
      read: (file: string) => (existsSync(join(cloud, file)) ? readFileSync(join(cloud, file), "utf8") : undefined),
      running: async (claimOptions?: ClaimOptions) => {
        const machine = await claim(claimOptions);
        const status = await until(
          `${machine.name} to run`,
          async () => {
            const current = await machine.status();
            return current?.phase && current.phase !== "Pending" && current;
          },
          { timeoutMs: POLL.timeout },
        );
        if (status.phase === "Failed") throw new Error(status.message);
        return machine;
      },
    };
  };
  const restart = async <T>(meanwhile?: () => Promise<T>) => {
    await services.at(-1)!.stop("SIGKILL");
    const result = await meanwhile?.();
    services.push(await lab.startService("tofu-provider", options));
    return result;
  };
  const logs = () => services.map((service) => service.log()).join("") + readFileSync(jobs.options.logFile, "utf8");
  return { lab, host, jobs, offer, restart, logs };
}

export async function deleteAndWait({
  release,
  read,
}: {
  release: () => Promise<void>;
  read: () => Promise<unknown>;
}): Promise<void> {
  await release();
  await until("a claim to be deleted", async () => !(await read()), { timeoutMs: POLL.timeout });
}
