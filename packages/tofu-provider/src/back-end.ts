import {
  buildDeclaredOffer,
  checkDeclaredSize,
  computeTemplateHash,
  getNodeTemplate,
  type TofuType,
} from "@nodeyard/auto-nodes/node-types";
import { runTogether } from "@nodeyard/kube";
import {
  type BackEnd,
  type BootOutput,
  type Changes,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
} from "@nodeyard/provider";
import {
  computeDigest,
  getNotReadySince,
  isConditionTrue,
  type JoinData,
  type MachineClaim,
  type NodeProvider,
  toKey,
} from "@nodeyard/types";
import type { Context } from "./context.ts";
import { buildEnvironment, getStageTemplates } from "./environments/templates.ts";
import { addCapacityType, buildNodeValues, mergeProperties } from "./node-template.ts";
import { observeCheck, observeStack, readStackLog } from "./observation.ts";
import { buildNextCheck } from "./stacks/checks.ts";
import { buildDraft } from "./stacks/draft.ts";
import { StackLister } from "./stacks/lister.ts";
import { parseStack } from "./stacks/record.ts";

type Dependencies = Pick<Context, "host" | "namespace" | "stacks" | "modules"> & Partial<Pick<Context, "records">>;

/** It only writes and reads stacks' records. The `loops` run OpenTofu for them. */
export class TofuBackEnd implements BackEnd {
  private readonly lister = new StackLister();

  constructor(
    private readonly dependencies: Dependencies,
    private readonly loops: { run(signal: AbortSignal): Promise<void> }[] = [],
  ) {}

  offers(provider: NodeProvider): Promise<Offer[]> {
    return Promise.all((provider.spec.terraform?.nodeTypes ?? []).map((type) => this.buildOffer(provider, type)));
  }

  place(_: NodeProvider, { metadata: { name, uid } }: MachineClaim): Location {
    return {
      stack: `tofu-${name.slice(0, 28).replace(/[^a-z0-9]+$/, "")}-${computeDigest(uid)}`,
      namespace: this.dependencies.namespace,
    };
  }

  async build(provider: NodeProvider, machine: Machine, { userdata: userData }: JoinData): Promise<void> {
    const { metadata, spec } = machine.claim;
    const name = this.getStackName(machine);
    if (await this.dependencies.stacks.get(name)) return;
    const type = provider.spec.terraform?.nodeTypes.find((each) => each.name === spec.typeRef);
    if (!type)
      throw new PermanentFailure("UnknownType", `Node type ${spec.typeRef} was removed before the machine was built.`);

    const shared = mergeProperties(provider, type, machine.claim);
    const properties = addCapacityType(shared, machine.claim);
    const values = buildNodeValues(machine.claim, type, properties, userData);
    const environment = buildEnvironment(provider, machine.claim, shared);
    const request = {
      stage: "node",
      owner: toKey(metadata),
      environment,
      provider,
      tenant: spec.tenant,
      properties,
      hasNativeIds: spec.nativeProviderID === true,
      values,
    } as const;
    const draft = await buildDraft(this.dependencies, { ...request, template: getNodeTemplate(provider, type) });
    await this.dependencies.stacks.create(name, {
      ...draft,
      order: environment ? undefined : { run: 1, goal: "apply" },
    });
  }

  async observe(machine: Machine): Promise<Observation> {
    const name = this.getStackName(machine);
    const stack = await this.dependencies.stacks.get(name);
    if (stack?.subject.stage !== "node" || stack.subject.owner !== toKey(machine.claim.metadata)) {
      // Only the cloud knows whether the machine still exists.
      if (isConditionTrue(machine.claim, "Provisioned"))
        throw new Error(`the Secret ${name}, which records the machine, is missing. Restore it.`);
      return { state: "absent", reason: "NotBuilt", message: "The machine has not been built." };
    }
    const { stacks } = this.dependencies;
    const observation = await observeStack(stack, () => stacks.hasResources(name));
    const notReadySince = getNotReadySince(machine.claim);
    if (observation.state !== "running" || !notReadySince) return observation;
    const check = buildNextCheck(stack, notReadySince, Date.now());
    if (check) await stacks.update(stack, { check });
    return { ...observation, ...observeCheck(stack, notReadySince, Date.now()) };
  }

  async readBootOutput(machine: Machine): Promise<BootOutput | undefined> {
    const stack = await this.dependencies.stacks.get(this.getStackName(machine));
    return stack?.subject.owner === toKey(machine.claim.metadata) ? readStackLog(stack) : undefined;
  }

  destroy(machine: Machine): Promise<"going" | "gone"> {
    return this.dependencies.stacks.tearDown(this.getStackName(machine));
  }

  list(provider: NodeProvider, known: Known): Promise<Machine[]> {
    return this.lister.listUnknown(this.dependencies.stacks, this.dependencies.records?.list() ?? [], provider, known);
  }

  async watch(changes: Changes, signal: AbortSignal): Promise<void> {
    this.dependencies.modules.onFetch = () => changes.offers();
    const unsubscribe = this.dependencies.records?.onChange(({ after }) => {
      const subject = after && parseStack(after).subject;
      if (subject?.stage === "node") changes.machine(subject.owner);
    });
    await runTogether(
      signal,
      this.loops.map((loop) => (stop) => loop.run(stop)),
    ).finally(unsubscribe);
  }

  /** After a handover the state is still in the first install's namespace, and its absence here proves nothing. */
  private getStackName({ location: { stack = "", namespace } }: Machine): string {
    if (namespace === this.dependencies.namespace) return stack;
    throw new Error(`the machine's state is in the namespace ${namespace}. Only a tofu-provider there can serve it.`);
  }

  private async buildOffer(provider: NodeProvider, type: TofuType): Promise<Offer> {
    const offer = buildDeclaredOffer(type);
    const { modules } = this.dependencies;
    try {
      checkDeclaredSize(type);
      const templates = [
        getNodeTemplate(provider, type),
        ...Object.values(getStageTemplates(provider)).filter((template) => template !== undefined),
      ];
      const [node] = await Promise.all(templates.map((template) => modules.resolve(template)));
      const fetchErrors = [...new Set(templates.flatMap((template) => modules.getFetchError(template) ?? []))];
      return {
        ...offer,
        templateHash: computeTemplateHash(provider, type, node?.revision),
        warnings: fetchErrors.length > 0 ? fetchErrors : undefined,
      };
    } catch (error) {
      if (!(error instanceof PermanentFailure)) throw error;
      return { ...offer, available: 0, reason: error.reason, message: error.message };
    }
  }
}
