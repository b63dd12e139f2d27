import { forwardAbort, type Log } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import { parseJoinRequest } from "../join-request.ts";
import type { Hypervisor, Machine, MachineSpec } from "../machine.ts";
import { getMachineAddress } from "../real/network.ts";
import { joinAsNode } from "./bootstrap.ts";
import { runKubelet } from "./kubelet.ts";

/** Machines that are only objects in this process. They read the same join data as real ones, and use its token. */
export class SimulatedHypervisor implements Hypervisor {
  private count = 0;

  constructor(
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {}

  boot(spec: MachineSpec): Promise<Machine> {
    const { name } = spec;
    const address = getMachineAddress(this.count++);
    const power = new AbortController();
    const release = forwardAbort(power, this.signal);
    // As with a real machine, nobody is told that the join failed. The node just does not appear.
    const running = this.run(spec, address, power.signal).catch((error) => {
      if (!power.signal.aborted)
        this.log.warn({ machine: name, error: getErrorMessage(error) }, "the machine did not join");
    });
    const destroy = (): Promise<void> => {
      release();
      power.abort();
      return running;
    };
    return Promise.resolve({ name, address, destroy });
  }

  private async run(
    { name: hostName, nodeName, resources, userdata }: MachineSpec,
    address: string,
    signal: AbortSignal,
  ): Promise<void> {
    const request = parseJoinRequest(userdata);
    if (!request) throw new Error("its cloud-init data runs no kubeadm join");
    const name = nodeName ?? request.nodeName ?? hostName;
    const client = await joinAsNode(request, name, this.log, signal);
    await runKubelet(client, { name, address, resources, request }, this.log, signal).finally(() => client.close());
  }
}
