import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Informer } from "@nodeyard/kube";
import { type Cluster, Lab, run, until } from "@nodeyard/lab";
import { MachineClaims, NodeProviders, Secrets, toKey } from "@nodeyard/types";
import { compareThroughput, median, medianRatio } from "./measure.ts";
import type { Figure } from "./runner.ts";

/** Far less than any cloud needs for a machine. */
const CLOUD_SECONDS = 5;

function buildModule(seconds: number): string {
  return `resource "terraform_data" "machine" {
  provisioner "local-exec" {
    command = "sleep ${seconds}"
  }
}`;
}

/** From a new claim until it is Available, against `tofu apply` in a folder that is already initialised. */
export async function tofu(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const host = await lab.addCluster("host", { kind: "api-only" });
    await host.installChartDefinitions("tofu-provider");
    await host.client.create(Secrets, {
      metadata: { namespace: "default", name: "join" },
      stringData: { userdata: "#cloud-config" },
    });
    const config = { tofu: lab.tools.getPath("tofu"), cacheDirectory: join(lab.directory, "cache") };
    await lab.startService("tofu-provider", { kubeconfig: host.kubeconfig, config });
    const [slow, instant] = [await compare(lab, host, CLOUD_SECONDS), await compare(lab, host, 0)];
    return [
      {
        name: `tofu: a claim's time over a bare apply's, with a module that takes ${CLOUD_SECONDS} s`,
        value: slow.ratio,
        atMost: 1.2,
      },
      { name: "tofu: the same with a module that does nothing", value: instant.ratio },
      { name: "tofu: ms that a claim adds", value: instant.addedMs },
    ];
  } finally {
    await lab.close();
  }
}

async function compare(lab: Lab, { client }: Cluster, seconds: number): Promise<{ ratio: number; addedMs: number }> {
  const [name, inline, program] = [`cloud-${seconds}`, buildModule(seconds), lab.tools.getPath("tofu")];
  const nodeTypes = [{ name: "t", resources: { cpu: 1, memory: "1Gi" } }];
  await client.create(NodeProviders, {
    metadata: { name },
    spec: { terraform: { nodeTemplate: { inline }, nodeTypes } },
  });
  await until("the node types", async () => (await client.get(NodeProviders, { name }))?.status?.phase === "Available");
  const claims = new Informer(client, MachineClaims, { log: lab.log });
  void claims.run(lab.closed);
  const cwd = join(lab.directory, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "main.tf"), inline);
  await run(program, ["init"], { cwd });

  let count = 0;
  const claim = async (): Promise<void> => {
    const metadata = { namespace: "default", name: `${name}-${count++}` };
    const built = new Promise<void>((resolve, reject) =>
      claims.onKey(toKey(metadata), () => {
        const { phase, message } = claims.get(toKey(metadata))?.status ?? {};
        if (phase === "Available") resolve();
        if (phase === "Failed") reject(new Error(message));
      }),
    );
    await client.create(MachineClaims, {
      metadata,
      spec: { providerRef: name, typeRef: "t", tenant: "t", pool: "p", joinSecretRef: { name: "join" } },
    });
    await built;
  };
  const bare = (): Promise<string> => run(program, ["apply", "-auto-approve", `-state=${count++}.tfstate`], { cwd });
  const rates = await compareThroughput({ claim, bare }, { rounds: 5, callsPerRound: 1, concurrency: 1 });
  return {
    ratio: medianRatio(rates.bare, rates.claim),
    addedMs: 1000 / median(rates.claim) - 1000 / median(rates.bare),
  };
}
