// Devices and categories, with a part of the fields that BCM 11 returns.
import { randomUUID } from "node:crypto";
import { LosslessNumber } from "lossless-json";

export interface Entity extends Record<string, unknown> {
  uuid: string;
}

function buildEntity(baseType: string, fields: object): Entity {
  const common = { childType: "", extra_values: null, modified: false, revision: "", to_be_removed: false };
  return { baseType, ...common, uuid: randomUUID(), ...fields };
}

export function buildCategory(): Entity {
  return buildEntity("Category", { name: "default", dataNode: false, installMode: "AUTO", finalize: "", roles: [] });
}

export function buildDevice(hostname: string, ip: string, category: Entity): Entity {
  const bmc = buildEntity("NetworkInterface", { childType: "NetworkBmcInterface", name: "ipmi0", ip: "192.0.2.1" });
  const boot = buildEntity("NetworkInterface", { childType: "NetworkPhysicalInterface", name: "BOOTIF", ip });
  return buildEntity("Device", {
    childType: "PhysicalNode",
    hostname,
    mac: "02:00:00:00:00:01",
    category: category.uuid,
    partition: randomUUID(),
    interfaces: [bmc, boot],
    provisioningInterface: boot.uuid,
    powerControl: "ipmi0",
    bmcSettings: buildEntity("BMCSettings", { password: "s3cret-bmc", leakReactionDelay: new LosslessNumber("0.0") }),
    dataNode: false,
    installMode: "",
    nextBootInstallMode: "",
    finalize: "",
    roles: [],
    // No real field: it stands for those that a client does not know, and that a double cannot hold.
    laterField: new LosslessNumber("18446744073709551615"),
  });
}
