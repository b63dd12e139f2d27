import { type Client, isConflict } from "@nodeyard/kube";
import { PermanentFailure, type Refusal } from "@nodeyard/provider";
import { VirtualMachines } from "@nodeyard/types";
import type { Blueprint } from "../blueprint/blueprint.ts";
import { virtualMachineFor } from "../blueprint/virtual-machine.ts";
import { refusalIn } from "../machine/build.ts";
import type { Survey } from "../site/survey.ts";

const YES_HOLDS_MS = 600_000;
const NO_HOLDS_MS = 5000;
const NO_UID = "00000000-0000-0000-0000-000000000000";

interface DryRun {
  refusal?: Refusal;
  architecture?: string;
}

/** Dry runs, in which the API server and its webhooks judge a blueprint's VM without storing it. */
export class Rehearsals {
  private readonly answers = new Map<string, Promise<DryRun>>();

  constructor(
    private readonly client: Client,
    private readonly survey: Survey,
    private readonly onDoubt: () => void,
  ) {}

  async refusalOf(blueprint: Blueprint): Promise<Refusal | undefined> {
    return (await this.ask(blueprint)).refusal;
  }

  /** KubeVirt fills it in from the VM's preference, its DataSource or the cluster's default. Undefined if the VM is refused. */
  async findArchitecture(blueprint: Blueprint): Promise<string | undefined> {
    try {
      return (await this.ask(blueprint)).architecture;
    } catch (error) {
      if (error instanceof PermanentFailure) return undefined;
      throw error;
    }
  }

  private ask(blueprint: Blueprint): Promise<DryRun> {
    const key = `${blueprint.namespace}/${blueprint.hash}/${blueprint.architecture}`;
    const known = this.answers.get(key);
    if (known) return known;
    const forget = (afterMs: number): void => {
      setTimeout(() => {
        this.answers.delete(key);
        // No watch shows that a namespace, a right or a quota has come.
        if (afterMs === NO_HOLDS_MS) this.onDoubt();
      }, afterMs).unref();
    };
    const answer = this.rehearse(blueprint);
    this.answers.set(key, answer);
    answer.then(
      ({ refusal }) => forget(refusal ? NO_HOLDS_MS : YES_HOLDS_MS),
      () => this.answers.delete(key),
    );
    return answer;
  }

  private async rehearse(blueprint: Blueprint): Promise<DryRun> {
    const [{ namespace }, name] = [blueprint, "nodeyard-preflight"];
    const spec = { providerRef: "", typeRef: "", tenant: name, pool: name, joinSecretRef: { name } };
    const machine = { claim: { metadata: { namespace, name, uid: NO_UID }, spec }, location: { namespace, name } };
    try {
      const { spec: made } = await this.client.create(
        VirtualMachines,
        await virtualMachineFor(machine, blueprint, this.survey),
        {
          dryRun: true,
        },
      );
      return { architecture: made.template.spec.architecture };
    } catch (error) {
      const refusal = refusalIn(error, VirtualMachines, namespace);
      if (refusal) return { refusal: { reason: refusal.reason, message: refusal.message } };
      // A name is found taken only after every other check has passed.
      if (isConflict(error)) return {};
      throw error;
    }
  }
}
