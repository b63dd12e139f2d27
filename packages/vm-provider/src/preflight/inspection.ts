import type { Refusal } from "@nodeyard/provider";
import type { InstanceSpec, KubeObject, PreflightReason, Resource } from "@nodeyard/types";
import type { Blueprint } from "../blueprint/blueprint.ts";
import type { Selection, Shelf, Survey } from "../site/survey.ts";
import type { Host } from "./hosts.ts";
import type { DiskSize } from "./quota.ts";

export interface HostRule {
  reason: PreflightReason;
  /** What follows "Host NAME matches, but". Undefined if the host passes. */
  faultOf(host: Host): string | undefined;
}

/** What the checks of one node type read, and what they have found. */
export class Inspection implements Survey {
  /** The first cause that was found. */
  obstacle?: Refusal;
  readonly warnings: string[] = [];
  readonly notChecked = new Set<string>();
  /** In the order in which a user would have to mend them. */
  readonly rules: HostRule[] = [];
  /** Those that each VM brings. */
  readonly disks: DiskSize[] = [];
  /** With its instancetype applied. */
  instance: InstanceSpec;

  constructor(
    private readonly survey: Survey,
    readonly blueprint: Blueprint,
  ) {
    this.instance = blueprint.template.spec.template.spec;
  }

  async read<T extends KubeObject>(resource: Resource<T>, selection?: Selection<T>): Promise<Shelf<T> | undefined> {
    const shelf = await this.survey.read(resource, selection);
    if (shelf) return shelf;
    const group = resource.apiVersion.includes("/") ? `.${resource.apiVersion.split("/")[0]}` : "";
    this.notChecked.add(`${resource.plural}${group}${selection?.namespace ? ` in ${selection.namespace}` : ""}`);
    return undefined;
  }

  ignores(reason: string): boolean {
    return this.blueprint.ignored.some((ignored) => ignored === reason);
  }

  fail(reason: PreflightReason, message: string): void {
    if (this.ignores(reason)) this.warnings.push(message);
    else this.obstacle ??= { reason, message };
  }
}
