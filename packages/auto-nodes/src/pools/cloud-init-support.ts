import { type CloudConfig, type Config, USER_DATA_PROPERTY } from "@nodeyard/config/karpenter-shim";
import type { NodeProvider } from "@nodeyard/types";
import type { MachineType } from "./machine-type.ts";

interface CloudInitRefusal {
  reason: "CloudInitUnsupported";
  message: string;
}

/** What `join.cloudInit` gives the machines of a pool. */
export function getPoolCloudInit({ cloudInit = {}, skipCloudInitFor }: Config["join"], pool: string): CloudConfig {
  return skipCloudInitFor.includes(pool) ? {} : cloudInit;
}

/** A host that is joined over SSH has already booted, and a reset could not undo what cloud-init would do to it. */
export function findUnusableCloudInit(
  join: Config["join"],
  pool: string,
  provider: NodeProvider,
  types: Pick<MachineType, "name" | "choices">[],
): CloudInitRefusal | undefined {
  if (!provider.spec.ssh && !provider.spec.bcm) return undefined;
  const refuse = (setting: string, fix: string): CloudInitRefusal => ({
    reason: "CloudInitUnsupported",
    message: `${setting} cannot take effect, because this pool's machines are joined over SSH. Use privateNodes.joinNode.preInstallCommands on the host, ${fix}.`,
  });
  if (Object.keys(getPoolCloudInit(join, pool)).length > 0) {
    return refuse("join.cloudInit", `or add ${pool} to join.skipCloudInitFor`);
  }
  const type = types.find(({ choices }) =>
    choices.some(({ keys, values }) => keys.includes(USER_DATA_PROPERTY) && values[0]),
  );
  return type && refuse(`The property ${USER_DATA_PROPERTY} of the type ${type.name}`, "and remove the property");
}
