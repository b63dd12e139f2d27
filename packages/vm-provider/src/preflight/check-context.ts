import { isIgnored, type VmTemplate } from "@nodeyard/auto-nodes/node-types";
import type { Refusal } from "@nodeyard/provider";
import type { InstanceSpec, KubeObject, PreflightReason, Resource } from "@nodeyard/types";
import type { ClusterReader, Lister, ListOptions } from "../cluster/reader.ts";
import type { Host } from "./hosts.ts";
import type { DiskSize } from "./quota.ts";

export interface HostFilter {
  reason: PreflightReason;
  /** What follows "Host NAME matches, but". Undefined if the host passes. */
  findProblem(host: Host): string | undefined;
}

/** Shared by the checks of one node type: it reads the cluster for them, and collects their results. */
export class CheckContext implements ClusterReader {
  /** The first failure that is not ignored. */
  failure?: Refusal;
  readonly warnings: string[] = [];
  readonly notChecked = new Set<string>();
  /** In the order in which a user would have to fix their problems. */
  readonly hostFilters: HostFilter[] = [];
  /** The disks that are created for each VM. */
  readonly disks: DiskSize[] = [];
  /** With its instancetype applied. */
  instance: InstanceSpec;

  constructor(
    private readonly reader: ClusterReader,
    readonly vmTemplate: VmTemplate,
  ) {
    this.instance = vmTemplate.manifest.spec.template.spec;
  }

  async read<T extends KubeObject>(
    resource: Resource<T>,
    listOptions?: ListOptions<T>,
  ): Promise<Lister<T> | undefined> {
    const lister = await this.reader.read(resource, listOptions);
    if (lister) return lister;
    const group = resource.apiVersion.includes("/") ? `.${resource.apiVersion.split("/")[0]}` : "";
    this.notChecked.add(`${resource.plural}${group}${listOptions?.namespace ? ` in ${listOptions.namespace}` : ""}`);
    return undefined;
  }

  fail(reason: PreflightReason, message: string): void {
    if (isIgnored(this.vmTemplate, reason)) this.warnings.push(message);
    else this.failure ??= { reason, message };
  }
}
