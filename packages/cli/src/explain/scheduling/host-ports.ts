import type { PodSpec } from "@nodeyard/types";
import type { Occupant } from "./size.ts";

const ANY_ADDRESS = "0.0.0.0";

/** A host port of the pod, such as 80/TCP, that one of the occupants has too. */
export function findPortConflict(spec: PodSpec, occupants: Occupant[]): { port: string; user: string } | undefined {
  for (const { port, address } of listHostPorts(spec)) {
    const user = occupants.find((occupant) =>
      listHostPorts(occupant.spec).some(
        (other) => other.port === port && (other.address === address || [other.address, address].includes(ANY_ADDRESS)),
      ),
    );
    if (user) return { port, user: user.name };
  }
  return undefined;
}

function listHostPorts({ containers, initContainers = [] }: PodSpec): { port: string; address: string }[] {
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === "Always");
  return [...containers, ...sidecars]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, protocol = "TCP", hostIP }) =>
      hostPort ? { port: `${hostPort}/${protocol}`, address: hostIP || ANY_ADDRESS } : [],
    );
}
