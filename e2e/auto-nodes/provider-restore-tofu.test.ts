// OpenTofu's stacks and environments, on a host that is restored with new UIDs.
import { ConfigMaps, Jobs, MachineClaims, NodeEnvironments, Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { backUpAndDelete, forceDelete } from "../support/backup.ts";
import { buildFileModule, listStackObjects } from "../support/tofu.ts";
import { deleteAndWait, POLL, setUpTofuProvider } from "../tofu-provider/setup.ts";

const { host, offer, restart, logs } = await setUpTofuProvider();
const { client } = host;
const LEDGER = { namespace: "nodeyard", name: "tofu-provider-ledger" };

it("adopts a machine and its environment in any order, applies neither again, and destroys both", async () => {
  const counted = (name?: string) => ({ inline: buildFileModule({ name, create: 'echo >>"$FILE.runs"' }) });
  const cloud = await offer({ nodeTemplate: counted(), nodeEnvironmentTemplate: counted('"net"') });
  const machine = await cloud.running();
  const files = cloud.files();
  const environment = { namespace: "claims", name: `team.${cloud.name}` };
  const readEnvironment = async () => (await client.get(NodeEnvironments, environment))?.status;
  const loseAll = async () => {
    const secrets = await client.list(Secrets, { namespace: "nodeyard" });
    const loseSecrets = async (part: string) => {
      const own = secrets.filter(({ metadata }) => metadata.name.includes(part));
      const restores = await Promise.all(own.map(({ metadata }) => backUpAndDelete(client, Secrets, metadata)));
      return () => Promise.all(restores.map((restore) => restore()));
    };
    await forceDelete(client, ConfigMaps, LEDGER);
    return {
      claim: await backUpAndDelete(client, MachineClaims, { namespace: "claims", name: machine.name }),
      environment: await backUpAndDelete(client, NodeEnvironments, environment),
      nodeStack: await loseSecrets("tofu-machine-"),
      environmentStack: await loseSecrets("tofu-infrastructure-"),
    };
  };
  const runs = (await client.list(Jobs)).length;
  const expectAdopted = async () => {
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Available", reason: "Applied" });
    await expect.poll(readEnvironment, POLL).toMatchObject({ phase: "Available" });
    expect(Object.keys((await client.get(ConfigMaps, LEDGER))!.data!)).toEqual([machine.uid]);
    expect([cloud.files(), (await client.list(Jobs)).length]).toEqual([files, runs]);
  };

  let backup = (await restart(loseAll))!;
  await backup.environmentStack();
  await expect.poll(logs, POLL).toContain("keeping the stacks of an environment that is missing");
  await backup.nodeStack();
  await expect.poll(logs, POLL).toContain("found a machine that the ledger lacked");
  await Promise.all([backup.environment(), backup.claim()]);
  await expectAdopted();

  backup = (await restart(loseAll))!;
  await Promise.all([backup.environment(), backup.claim()]);
  for (const status of [machine.status, readEnvironment])
    await expect.poll(status, POLL).toMatchObject({ phase: "Pending", reason: "Restored" });
  await backup.nodeStack();
  await backup.environmentStack();
  await expectAdopted();

  await deleteAndWait(machine);
  await expect.poll(() => listStackObjects(host), POLL).toEqual([]);
  expect(cloud.files()).toEqual([`${machine.name}.runs`, "net.runs"]);
});
