import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readReleaseVersion } from "@nodeyard/config/release";
import { BUSYBOX_IMAGE, KIND, LOCAL_REGISTRY, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { buildImages, SERVICES } from "./images.ts";

/** Runs `suites` with the variables that point e2e/charts at a new kind cluster, and then removes the cluster. */
export async function runOnKind(
  suites: (env: NodeJS.ProcessEnv) => Promise<void>,
  say: (line: string) => unknown,
): Promise<void> {
  // Pods reach the tenants' control planes on this computer, at its address in kind's network.
  if (process.platform !== "linux")
    throw new Error("e2e:kind needs Linux, where kind's nodes can reach this computer.");
  await run("docker", ["info"]).catch(() =>
    Promise.reject(new Error("e2e:kind needs Docker. Install it, or start its daemon.")),
  );
  const kind = await obtainTool(KIND);
  const images = await buildImages(
    { engine: "docker", services: SERVICES, tag: readReleaseVersion(), buildArgs: [] },
    say,
  );
  const busybox = 'FROM busybox:1.37\nCMD ["sleep", "2147483647"]\n';
  await run("docker", ["build", `--tag=${BUSYBOX_IMAGE}`, "-"], { input: busybox });

  const directory = await mkdtemp(join(tmpdir(), "nodeyard-kind-"));
  const kubeconfig = join(directory, "kubeconfig");
  // A name of its own, so that no cluster of the user's is ever deleted.
  const name = `--name=nodeyard-e2e-${process.pid}`;
  try {
    say(`Creating a kind cluster. If this is interrupted, run: kind delete cluster ${name}`);
    await run(kind, [
      "create",
      "cluster",
      name,
      `--config=${resolveInRepository("kind-config.yaml")}`,
      `--kubeconfig=${kubeconfig}`,
      "--wait=5m",
    ]);
    await run(kind, ["load", "docker-image", name, BUSYBOX_IMAGE, ...images]);
    const gateways = await run("docker", [
      "network",
      "inspect",
      "kind",
      "--format={{range .IPAM.Config}}{{.Gateway}} {{end}}",
    ]);
    const address = /\d+(\.\d+){3}/.exec(gateways)?.[0];
    if (!address) throw new Error("Docker's network kind has no IPv4 gateway. Remove it, and kind makes another.");
    await suites({
      NODEYARD_E2E_KUBECONFIG: kubeconfig,
      NODEYARD_E2E_REGISTRY: LOCAL_REGISTRY,
      NODEYARD_E2E_ADDRESS: address,
    });
  } finally {
    await run(kind, ["delete", "cluster", name, `--kubeconfig=${kubeconfig}`]);
    await rm(directory, { recursive: true });
  }
}
