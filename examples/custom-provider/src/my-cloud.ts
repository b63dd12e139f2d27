// A back end for a cloud whose API has PUT, GET and DELETE on /machines/NAME.
import {
  type BackEnd,
  buildDeclaredOffer,
  computeDigest,
  type JoinData,
  type Location,
  type Machine,
  MACHINE_LOST,
  type MachineClaim,
  type NodeProvider,
  type Observation,
  type Offer,
  parseSettings,
  PermanentFailure,
} from "@nodeyard/provider";
import * as z from "zod";

const providerSettings = z.strictObject({ api: z.url() });
const typeSettings = z.strictObject({ plan: z.string() });

function readSpec({ spec: { custom } }: NodeProvider): { api: string; types: { offer: Offer; plan: string }[] } {
  const { api } = parseSettings(providerSettings, custom?.settings, "spec.custom.settings");
  const types = (custom?.nodeTypes ?? []).map((type, index) => {
    const { plan } = parseSettings(typeSettings, type.settings, `spec.custom.nodeTypes[${index}].settings`);
    // Another plan replaces the type's nodes. Another address of the API does not.
    return { plan, offer: { ...buildDeclaredOffer(type), templateHash: computeDigest(plan) } };
  });
  return { api, types };
}

export class MyCloud implements BackEnd {
  constructor(private readonly send: typeof fetch) {}

  offers(provider: NodeProvider): Promise<Offer[]> {
    return Promise.resolve(readSpec(provider).types.map(({ offer }) => offer));
  }

  /** The UID in the name keeps a second build from making a second machine, and another claim from finding this one. */
  place(provider: NodeProvider, { metadata }: MachineClaim): Location {
    return { url: `${readSpec(provider).api}/machines/${metadata.uid}` };
  }

  async build(provider: NodeProvider, machine: Machine, { userdata }: JoinData): Promise<void> {
    const { typeRef } = machine.claim.spec;
    const type = readSpec(provider).types.find(({ offer }) => offer.name === typeRef);
    if (!type) throw new PermanentFailure("TypeNotFound", `Node type ${typeRef} has been removed.`);
    await this.request("PUT", machine, { type: type.plan, resources: type.offer.resources, userdata });
  }

  async observe(machine: Machine): Promise<Observation> {
    return (await this.request("GET", machine)) === "found"
      ? { state: "running", reason: "Running", message: "The machine is running." }
      : { state: "absent", reason: MACHINE_LOST, message: "The cloud no longer has the machine." };
  }

  async destroy(machine: Machine): Promise<"going" | "gone"> {
    await this.request("DELETE", machine);
    return (await this.request("GET", machine)) === "found" ? "going" : "gone";
  }

  private async request(
    method: string,
    { location: { url = "" } }: Machine,
    body?: object,
  ): Promise<"found" | "absent"> {
    const response = await this.send(url, { method, body: JSON.stringify(body), signal: AbortSignal.timeout(30_000) });
    const text = await response.text();
    if (response.ok) return "found";
    // A proxy can answer 404 too. Only the cloud's own answer means that a machine is gone.
    if (method !== "PUT" && response.status === 404 && text === "NoSuchMachine") return "absent";
    // Without the reply, which may repeat the join data.
    throw new Error(`${method} ${url} answered ${response.status}.`);
  }
}
