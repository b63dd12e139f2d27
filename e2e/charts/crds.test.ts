import { HELM_3, obtainTool, resolveInRepository } from "@nodeyard/lab";
import { CustomResourceDefinitions, getRevision } from "@nodeyard/types";
import { expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "api-only" });
const install = (helm: string, chart: string, ...flags: string[]) =>
  host.runClient(helm, [
    "install",
    chart,
    resolveInRepository("charts", chart),
    "--no-hooks",
    "--set=image.registry=r",
    ...flags,
  ]);

// Unlike Helm 3, it applies crds/ also where they exist.
it("Helm 4 installs beside Helm 3's CRDs, and does not replace newer ones", async () => {
  await install(await obtainTool(HELM_3), "tofu-provider");
  await install("helm", "vm-provider");

  const ref = { name: "machineclaims.nodeyard.dev" };
  await host.client.patch(CustomResourceDefinitions, ref, {
    metadata: { annotations: { "nodeyard.dev/revision": "999" } },
  });
  await install("helm", "metal-provider").catch((error: Error) => {
    expect(error.message).toContain("conflict");
    return install("helm", "metal-provider", "--skip-crds");
  });
  expect(getRevision((await host.client.get(CustomResourceDefinitions, ref))!)).toBe(999);
});
