import { SMALL } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { labForTest } from "../support/lab.ts";
import { createProviderFixture } from "../support/provider.ts";

it("a provider builds one tenant's machine while all of another's burst hangs", async () => {
  const lab = await labForTest();
  const host = await lab.addCluster("host", { kind: "api-only" });
  await Promise.all([host.installChartDefinitions("vm-provider"), host.addNamespace("claims")]);
  const cloud = lab.addCloud(host, { boot: () => new Promise(() => undefined) });
  cloud.behaviours.set("cloud", ({ spec }) => ({ staysOff: spec.tenant === "quiet" }));
  const { offer, claim } = createProviderFixture(host);
  const nodeTypes = [{ name: "small", resources: SMALL }];
  await offer("cloud", { terraform: { nodeTypes, nodeTemplate: { inline: "unused" } } });

  // More than the provider has workers.
  await Promise.all(Array.from({ length: 40 }, () => claim("cloud", "small", { spec: { tenant: "busy" } })));
  await expect.poll(() => cloud.machines.size).toBe(16);
  const single = await claim("cloud", "small", { spec: { tenant: "quiet" } });
  await expect.poll(single.status).toMatchObject({ phase: "Available" });
  expect(cloud.machines.size).toBe(17);
});
