import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Supervisor } from "../../supervisor/supervisor.ts";
import { run } from "../../tools/run.ts";

export const BRIDGE = "lab0";
export const GATEWAY = "10.77.0.1";
export const PREFIX_LENGTH = 16;
export const REGISTRY_ADDRESS = `${GATEWAY}:5000`;
export const METADATA_ENDPOINT = { host: "169.254.169.254", port: 80 };

/** The lab's network is a bridge with no way out, in a namespace that nothing else shares. */
export async function setUpNetwork(supervisor: Supervisor): Promise<void> {
  const commands = [
    "link set lo up",
    // A bridge without an address of its own takes that of a port, and changes it when that machine goes.
    `link add ${BRIDGE} address 02:6e:79:00:00:01 type bridge`,
    `address add ${GATEWAY}/${PREFIX_LENGTH} dev ${BRIDGE}`,
    `link set ${BRIDGE} up`,
    // In place of kube-proxy: every Service address leads to the lab's own processes, on the port that was dialled.
    "route add local 10.96.0.0/12 dev lo",
    // A machine's request for its instance metadata ends here, at the stand-in or at a closed port.
    `address add ${METADATA_ENDPOINT.host}/32 dev lo`,
  ];
  const batch = join(supervisor.directory, "network");
  writeFileSync(batch, `${commands.join("\n")}\n`);
  await run("nsenter", [`--target=${supervisor.pid}`, "--net", "ip", "-batch", batch], {
    env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
  });
}

/** It follows from the IP address, so no neighbour cache is wrong when a machine takes over that of another. */
export function getMacAddress(address: string): string {
  return ["02", "6e", ...address.split(".").map((part) => Number(part).toString(16).padStart(2, "0"))].join(":");
}

/** The address of the nth machine. */
export function getMachineAddress(index: number): string {
  return `10.77.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;
}

/** The nth address of a load balancer. They lie above those of the machines. */
export function getBalancerAddress(index: number): string {
  return `10.77.${250 + Math.floor(index / 250)}.${1 + (index % 250)}`;
}
