import { gunzipSync } from "node:zlib";
import { type Client, setFinalizer } from "@nodeyard/kube";
import { computeDigest, GROUP, Leases, Secrets } from "@nodeyard/types";
import {
  CLEANED_UP,
  encode,
  environmentKeyOf,
  type Fields,
  isCleanedUp,
  type Order,
  resultOf,
  type Stack,
  stackIn,
  StackLabel,
  stateNamesOf,
} from "./record.ts";

export type Draft = Fields & Pick<Stack, "archive">;

/** If a record and its state were both deleted, as with their namespace, the stack would pass for destroyed. */
const FINALIZER = `${GROUP}/stack`;

/** The records of stacks. Every read is live, and every order applies only to the version that was read. */
export class Stacks {
  constructor(
    private readonly host: Client,
    readonly namespace: string,
  ) {}

  async get(name: string): Promise<Stack | undefined> {
    const record = await this.host.get(Secrets, { namespace: this.namespace, name });
    return record && stackIn(record);
  }

  /** The stacks of the machines that use an environment, or wait for it. */
  async usersOf(environmentKey: string): Promise<Stack[]> {
    const labelSelector = `${StackLabel.stage}=node,${StackLabel.environment}=${computeDigest(environmentKey)}`;
    return (await this.host.list(Secrets, { namespace: this.namespace, labelSelector })).map(stackIn);
  }

  async create(name: string, { archive, ...fields }: Draft): Promise<void> {
    const metadata = { namespace: this.namespace, name };
    const environment = environmentKeyOf({ ...fields, metadata });
    const labels = {
      [StackLabel.stage]: fields.subject.stage,
      ...(environment && { [StackLabel.environment]: computeDigest(environment) }),
    };
    await this.host.ensure(Secrets, {
      metadata: { ...metadata, labels, finalizers: [FINALIZER] },
      data: { ...encode(fields), ...(archive && { archive }) },
    });
  }

  async change({ metadata }: Stack, { archive, ...fields }: Partial<Draft>): Promise<void> {
    const data = { ...encode(fields), ...(fields.inputs && { archive: archive ?? null }) };
    await this.host.patch(Secrets, metadata, { metadata: { resourceVersion: metadata.resourceVersion }, data });
  }

  order(stack: Stack, goal: Order["goal"], changes: Partial<Draft> = {}): Promise<void> {
    return this.change(stack, { ...changes, order: { run: (stack.order?.run ?? 0) + 1, goal } });
  }

  /** Has the stack destroyed, and then removes it. While its last destroy has failed, it throws the cause. */
  async tearDown(name: string): Promise<"going" | "gone"> {
    const stack = await this.get(name);
    if (!stack) {
      if (await this.holdsResources(name)) {
        throw new Error(
          `the Secret ${name} was deleted, and it held the module. Destroy what ${stateNamesOf(name).secret} lists by hand, then delete that.`,
        );
      }
      return "gone";
    }
    if (stack.order?.goal === "apply") {
      if (stack.applied?.isTracked && !isCleanedUp(stack) && (await this.holdsResources(name)) === undefined) {
        throw new Error(
          `its state, the Secret ${stateNamesOf(name).secret}, is missing. Restore it. Or clean up by hand, and annotate the Secret ${name} with ${CLEANED_UP}=true.`,
        );
      }
      await this.order(stack, "destroy");
      return "going";
    }
    if (stack.destroyed?.failure) throw new Error(stack.destroyed.failure.message);
    if (stack.order && !resultOf(stack)) return "going";
    await this.forget(stack);
    return "gone";
  }

  /** The record goes last, so that a removal that was cut off is taken up again. */
  async forget({ metadata, order }: Stack): Promise<void> {
    const { host, namespace } = this;
    const { secret, lock } = stateNamesOf(metadata.name);
    if (order) {
      await host.delete(Secrets, { namespace, name: secret });
      for (const name of [lock, metadata.name]) await host.delete(Leases, { namespace, name });
    }
    const freed = await setFinalizer(host, Secrets, { metadata }, { finalizer: FINALIZER, isPresent: false });
    await host.delete(Secrets, metadata, { resourceVersion: freed.metadata.resourceVersion });
  }

  /** Undefined if it has no state in a Secret. */
  async holdsResources(name: string): Promise<boolean | undefined> {
    const state = (await this.host.get(Secrets, { namespace: this.namespace, name: stateNamesOf(name).secret }))?.data
      ?.tfstate;
    if (!state) return undefined;
    const { resources = [] } = JSON.parse(gunzipSync(Buffer.from(state, "base64")).toString()) as {
      resources?: { mode: string; instances: unknown[] }[];
    };
    return resources.some(({ mode, instances }) => mode === "managed" && instances.length > 0);
  }
}
