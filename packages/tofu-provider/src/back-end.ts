import { runTogether } from "@nodeyard/kube";
import {
  type BackEnd,
  type Changes,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
} from "@nodeyard/provider";
import {
  ClaimAnnotation,
  computeDigest,
  isConditionTrue,
  isLabelValue,
  type JoinData,
  MACHINE_LOST,
  type MachineClaim,
  type ModuleTemplate,
  type NodeProvider,
  type TerraformSpec,
  toKey,
} from "@nodeyard/types";
import type { Context } from "./context.ts";
import { buildEnvironment, getStageTemplates } from "./environments/templates.ts";
import { buildDraft, CREDENTIALS_PROPERTY } from "./stacks/draft.ts";
import { StackLister } from "./stacks/lister.ts";
import { parseStack } from "./stacks/record.ts";

type NodeType = TerraformSpec["nodeTypes"][number];
type Dependencies = Pick<Context, "host" | "namespace" | "stacks" | "modules"> & Partial<Pick<Context, "records">>;

/** It only writes and reads stacks' records. The `loops` have OpenTofu act on them. */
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

    const properties = mergeProperties(provider, type, machine.claim);
    const resources = Object.fromEntries(
      Object.entries({ pods: 110, ...type.resources }).map(([key, amount]) => [key, String(amount)]),
    );
    const values = {
      userData,
      // Modules use it as an image's tag, which a suffix such as +k3s1 would break.
      kubeVersion: metadata.annotations?.[ClaimAnnotation.version]?.split("+")[0],
      nodeClaim: {
        metadata: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        spec: { ...spec, properties, vClusterRef: spec.tenant },
      },
      nodeType: {
        metadata: { ...type.metadata, name: type.name },
        spec: { providerRef: spec.providerRef, resources, properties },
      },
    };
    const environment = buildEnvironment(provider, machine.claim, properties);
    const use = {
      stage: "node",
      owner: toKey(metadata),
      environment,
      provider,
      tenant: spec.tenant,
      properties,
      values,
    } as const;
    const draft = await buildDraft(this.dependencies, { ...use, template: getNodeTemplate(provider, type) });
    await this.dependencies.stacks.create(name, {
      ...draft,
      order: environment ? undefined : { run: 1, goal: "apply" },
    });
  }

  async observe(machine: Machine): Promise<Observation> {
    const name = this.getStackName(machine);
    const stack = await this.dependencies.stacks.get(name);
    if (stack?.subject.stage !== "node" || stack.subject.owner !== toKey(machine.claim.metadata)) {
      // Nothing but the cloud knows whether the machine is still there.
      if (isConditionTrue(machine.claim, "Provisioned"))
        throw new Error(`the Secret ${name}, which records the machine, is missing. Restore it.`);
      return { state: "absent", reason: "NotBuilt", message: "The machine has not been built." };
    }
    const { applied, order, journal, subject } = stack;
    if (applied?.failure) return { state: "failed", ...applied.failure };
    if (applied?.isTracked && (await this.dependencies.stacks.hasResources(name)) === false) {
      return {
        state: "absent",
        reason: MACHINE_LOST,
        message: "Someone has destroyed the machine with its state. Delete this claim.",
      };
    }
    if (applied)
      return {
        state: "running",
        reason: "Applied",
        message: `OpenTofu has applied the stack ${name}.`,
        addresses: applied.addresses,
      };
    if (!order)
      return {
        state: "starting",
        reason: "WaitingForEnvironment",
        message: `It waits for the NodeEnvironment ${subject.environment?.metadata.name}.`,
      };
    return journal?.running
      ? { state: "starting", reason: "Applying", message: `OpenTofu applies the stack ${name}.` }
      : {
          state: "starting",
          reason: "Queued",
          message: `The stack ${name} waits for a runner. If that lasts, see runs.max and the Jobs.`,
        };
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

  private async buildOffer(provider: NodeProvider, type: NodeType): Promise<Offer> {
    const { name, resources = {}, properties, overhead, cost, maxCapacity } = type;
    const offer = { name, resources, properties, overhead, cost, maxCapacity };
    const { modules } = this.dependencies;
    try {
      if (resources.cpu === undefined || resources.memory === undefined) {
        throw new PermanentFailure(
          "InvalidTemplate",
          `Node type ${name} has no size. Set cpu and memory under resources.`,
        );
      }
      const templates = [
        getNodeTemplate(provider, type),
        ...Object.values(getStageTemplates(provider)).filter((template) => template !== undefined),
      ];
      const [node] = await Promise.all(templates.map((template) => modules.resolve(template)));
      const fetchErrors = [...new Set(templates.flatMap((template) => modules.getFetchError(template) ?? []))];
      return {
        ...offer,
        templateHash: computeDigest([node?.revision, getNonLabelProperties(provider, type)]),
        warnings: fetchErrors.length > 0 ? fetchErrors : undefined,
      };
    } catch (error) {
      if (!(error instanceof PermanentFailure)) throw error;
      return { ...offer, available: 0, reason: error.reason, message: error.message };
    }
  }
}

function getNodeTemplate(provider: NodeProvider, type: NodeType): ModuleTemplate {
  const base = provider.spec.terraform?.nodeTemplate;
  const { inline, git, timeout = base?.timeout } = type.nodeTemplate ?? {};
  if ((inline ?? git ?? base) === undefined)
    throw new PermanentFailure("InvalidTemplate", `Node type ${type.name} has no nodeTemplate. Add one.`);
  return (inline ?? git) === undefined ? { ...base, timeout } : { inline, git, timeout };
}

/** The claim's win over the type's, and those over the provider's. A `*` that no pool has narrowed is no value. */
function mergeProperties(provider: NodeProvider, type: NodeType, claim: MachineClaim): Record<string, string> {
  const builtIn = { "vcluster.com/node-type": type.name, "node.kubernetes.io/instance-type": type.name };
  const all = Object.entries({ ...builtIn, ...provider.spec.properties, ...type.properties, ...claim.spec.properties });
  const properties = Object.fromEntries(all.filter(([, value]) => value !== "*"));
  for (const name of ["zone", "region"]) {
    const [short, long] = [properties[name], properties[`topology.kubernetes.io/${name}`]];
    const value = short ?? long;
    if (value !== undefined)
      Object.assign(properties, { [name]: value, [`topology.kubernetes.io/${name}`]: long ?? value });
  }
  return properties;
}

/** The properties that are no labels, such as an image's URL. The shim itself notices a change of the others. */
function getNonLabelProperties(provider: NodeProvider, type: NodeType): Record<string, string> {
  const isSetting = ([key, value]: [string, string]): boolean =>
    key !== CREDENTIALS_PROPERTY && value !== "*" && !value.split(",").every((part) => isLabelValue(part.trim()));
  return Object.fromEntries(Object.entries({ ...provider.spec.properties, ...type.properties }).filter(isSetting));
}
