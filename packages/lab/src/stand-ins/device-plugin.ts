import { getDevices, Nodes } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import { parseJoinRequest } from "../machines/join-request.ts";
import type { MachineSpec } from "../machines/machine.ts";
import { until } from "../until.ts";

/** A stand-in for a device plugin: a kubelet honours the extended resources that are written into its Node. */
export async function advertiseDevices(
  clusters: Cluster[],
  { name, resources, userdata }: MachineSpec,
  signal: AbortSignal,
): Promise<void> {
  const endpoint = parseJoinRequest(userdata)?.endpoint;
  const cluster = clusters.find(({ joinPoint }) => joinPoint.endpoint === endpoint);
  if (!cluster) return;
  const status = { capacity: getDevices(resources), allocatable: getDevices(resources) };
  const advertise = (): Promise<unknown> =>
    cluster.client.patch(Nodes, { name }, { status }, { subresource: "status" });
  await until(`node ${name}`, advertise, { signal, timeoutMs: 300_000 });
}
