import { gunzipSync } from "node:zlib";
import { type Client, setFinalizer } from "@nodeyard/kube";
import { computeDigest, GROUP, Leases, Secrets } from "@nodeyard/types";
import { mayHaveResources } from "../runner/state.ts";
import { getCurrentResult } from "./orders.ts";
import {
  CLEANED_UP,
  encodeFields,
  getEnvironmentKey,
  getStateNames,
  isCleanedUp,
  type Order,
  parseStack,
  type Stack,
  type StackFields,
  StackLabel,
} from "./record.ts";

export type StackDraft = StackFields & Pick<Stack, "archive">;

/** If a record and its state were both deleted, as with their namespace, the stack would look destroyed. */
const FINALIZER = `${GROUP}/stack`;

/** The records of stacks. Every read is live, and every order applies only to the version that was read. */
export class Stacks {
  constructor(
    private readonly host: Client,
    readonly namespace: string,
  ) {}

  async get(name: string): Promise<Stack | undefined> {
    const record = await this.host.get(Secrets, { namespace: this.namespace, name });
    return record && parseStack(record);
  }

  /** The stacks of the machines that use an environment, or wait for it. */
  async listMachineStacks(environmentKey: string): Promise<Stack[]> {
    const labelSelector = `${StackLabel.stage}=node,${StackLabel.environment}=${computeDigest(environmentKey)}`;
    return (await this.host.list(Secrets, { namespace: this.namespace, labelSelector })).map(parseStack);
  }

  async create(name: string, { archive, ...fields }: StackDraft): Promise<void> {
    const metadata = { namespace: this.namespace, name };
    const environment = getEnvironmentKey({ ...fields, metadata });
    const labels = {
      [StackLabel.stage]: fields.subject.stage,
      ...(environment && { [StackLabel.environment]: computeDigest(environment) }),
    };
    await this.host.ensure(Secrets, {
      metadata: { ...metadata, labels, finalizers: [FINALIZER] },
      data: { ...encodeFields(fields), ...(archive && { archive }) },
    });
  }

  async update({ metadata }: Stack, { archive, ...fields }: Partial<StackDraft>): Promise<void> {
    const data = { ...encodeFields(fields), ...(fields.inputs && { archive: archive ?? null }) };
    await this.host.patch(Secrets, metadata, { metadata: { resourceVersion: metadata.resourceVersion }, data });
  }

  order(stack: Stack, goal: Order["goal"], changes: Partial<StackDraft> = {}): Promise<void> {
    return this.update(stack, { ...changes, order: { run: (stack.order?.run ?? 0) + 1, goal } });
  }

  /** Orders the stack's destroy, and then removes its record. While its last destroy has failed, it throws the cause. */
  async tearDown(name: string): Promise<"going" | "gone"> {
    const stack = await this.get(name);
    if (!stack) {
      if (await this.hasResources(name)) {
        throw new Error(
          `the Secret ${name} was deleted, and it held the module. Destroy what ${getStateNames(name).secret} lists by hand, then delete that.`,
        );
      }
      return "gone";
    }
    if (stack.order?.goal === "apply") {
      if (stack.applied?.isTracked && !isCleanedUp(stack) && (await this.hasResources(name)) === undefined) {
        throw new Error(
          `its state, the Secret ${getStateNames(name).secret}, is missing. Restore it. Or clean up by hand, and annotate the Secret ${name} with ${CLEANED_UP}=true.`,
        );
      }
      await this.order(stack, "destroy");
      return "going";
    }
    if (stack.destroyed?.failure) throw new Error(stack.destroyed.failure.message);
    if (stack.order && !getCurrentResult(stack)) return "going";
    await this.forget(stack);
    return "gone";
  }

  /** The record is deleted last, so that an interrupted removal is resumed. */
  async forget({ metadata, order }: Stack): Promise<void> {
    const { host, namespace } = this;
    const { secret, lock } = getStateNames(metadata.name);
    if (order) {
      await host.delete(Secrets, { namespace, name: secret });
      for (const name of [lock, metadata.name]) await host.delete(Leases, { namespace, name });
    }
    const freed = await setFinalizer(host, Secrets, { metadata }, { finalizer: FINALIZER, isPresent: false });
    await host.delete(Secrets, metadata, { resourceVersion: freed.metadata.resourceVersion });
  }

  /** Undefined if it has no state in a Secret. */
  async readState(name: string): Promise<string | undefined> {
    const secret = await this.host.get(Secrets, { namespace: this.namespace, name: getStateNames(name).secret });
    const state = secret?.data?.tfstate;
    return state ? gunzipSync(Buffer.from(state, "base64")).toString() : undefined;
  }

  /** Undefined if it has no state in a Secret. */
  async hasResources(name: string): Promise<boolean | undefined> {
    const state = await this.readState(name);
    return state === undefined ? undefined : mayHaveResources(state);
  }
}
