import type { VmTemplate } from "@nodeyard/auto-nodes/node-types";
import { type Client, isConflict } from "@nodeyard/kube";
import { PermanentFailure, type Refusal } from "@nodeyard/provider";
import { VirtualMachines } from "@nodeyard/types";
import { classifyCreateError } from "../cluster/create-error.ts";
import type { ClusterReader } from "../cluster/reader.ts";
import { buildVirtualMachine } from "../template/virtual-machine.ts";

const ACCEPTED_TTL_MS = 600_000;
const REFUSED_TTL_MS = 5000;
const NIL_UID = "00000000-0000-0000-0000-000000000000";

interface DryRunResult {
  refusal?: Refusal;
  architecture?: string;
}

/**
 * Caches server-side dry runs, in which the API server and its webhooks validate a template's VM without storing it.
 */
export class DryRunCache {
  private readonly results = new Map<string, Promise<DryRunResult>>();

  constructor(
    private readonly client: Pick<Client, "create">,
    private readonly reader: ClusterReader,
    private readonly onRefusalExpired: () => void,
  ) {}

  async findRefusal(vmTemplate: VmTemplate): Promise<Refusal | undefined> {
    return (await this.getResult(vmTemplate)).refusal;
  }

  /** KubeVirt defaults it from the VM's preference, its DataSource or the cluster. Undefined if the VM is refused. */
  async findArchitecture(vmTemplate: VmTemplate): Promise<string | undefined> {
    try {
      return (await this.getResult(vmTemplate)).architecture;
    } catch (error) {
      if (error instanceof PermanentFailure) return undefined;
      throw error;
    }
  }

  private getResult(vmTemplate: VmTemplate): Promise<DryRunResult> {
    const key = `${vmTemplate.namespace}/${vmTemplate.hash}/${vmTemplate.architecture}`;
    const cached = this.results.get(key);
    if (cached) return cached;
    const scheduleExpiry = ({ refusal }: DryRunResult): void => {
      setTimeout(
        () => {
          this.results.delete(key);
          // No watch shows that a namespace, an RBAC rule or more quota has been added.
          if (refusal) this.onRefusalExpired();
        },
        refusal ? REFUSED_TTL_MS : ACCEPTED_TTL_MS,
      ).unref();
    };
    const result = this.run(vmTemplate);
    this.results.set(key, result);
    result.then(scheduleExpiry, () => this.results.delete(key));
    return result;
  }

  private async run(vmTemplate: VmTemplate): Promise<DryRunResult> {
    const [{ namespace }, name] = [vmTemplate, "nodeyard-preflight"];
    const spec = { providerRef: "", typeRef: "", tenant: name, pool: name, joinSecretRef: { name } };
    const machine = { claim: { metadata: { namespace, name, uid: NIL_UID }, spec }, location: { namespace, name } };
    try {
      const vm = await buildVirtualMachine(machine, vmTemplate, this.reader);
      const defaulted = await this.client.create(VirtualMachines, vm, { dryRun: true });
      return { architecture: defaulted.spec.template.spec.architecture };
    } catch (error) {
      const refusal = classifyCreateError(error, VirtualMachines, namespace);
      if (refusal) return { refusal: { reason: refusal.reason, message: refusal.message } };
      // The API server reports a name conflict only after every other check has passed.
      if (isConflict(error)) return {};
      throw error;
    }
  }
}
