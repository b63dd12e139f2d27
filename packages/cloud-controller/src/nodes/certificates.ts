import { isIP } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { Controller, Informer, runTogether } from "@nodeyard/kube";
import {
  type CertificateSigningRequest,
  CertificateSigningRequests,
  IP_ADDRESS_TYPES,
  isDeleting,
  type MachineClaim,
  NAME_ADDRESS_TYPES,
} from "@nodeyard/types";
import type { Context, Runnable } from "../context.ts";
import { normalizeIp, Oid, parseSigningRequest } from "./signing-request.ts";

const NODE_PREFIX = "system:node:";
const USAGES = ["server auth", "digital signature", "key encipherment"];

/** Approves a kubelet's serving certificate when every name in it is its machine's. It denies none: another approver may know better. */
export function createCertificateApprover(context: Context): Runnable {
  const { tenant, claims, config, events, log, metrics } = context;
  const requests = new Informer(tenant, CertificateSigningRequests, {
    log,
    fieldSelector: "spec.signerName=kubernetes.io/kubelet-serving",
    indexes: { requester: ({ spec }) => [spec.username] },
  });
  const reconcile = async (name: string): Promise<void> => {
    const request = requests.get(name);
    const { username = "" } = request?.spec ?? {};
    const claim = username.startsWith(NODE_PREFIX)
      ? claims?.get(`${config.claimNamespace}/${username.slice(NODE_PREFIX.length)}`)
      : undefined;
    if (!request || request.status?.conditions?.length || !claim || isDeleting(claim)) return;
    const problem = validateServingRequest(request, claim);
    if (problem)
      return events.record(CertificateSigningRequests, request, {
        type: "Warning",
        reason: "NotApproved",
        message: problem,
      });
    const conditions = [
      {
        type: "Approved",
        status: "True",
        reason: "NamesAreTheMachines",
        message: "Approved by nodeyard's cloud-controller.",
      },
    ];
    await tenant.update(
      CertificateSigningRequests,
      { ...request, status: { conditions } },
      { subresource: "approval" },
    );
  };
  const controller = new Controller({
    name: "certificates",
    log,
    metrics,
    reconcile,
  }).watch(requests);
  if (claims)
    controller.watch(claims, ({ metadata }) =>
      requests.byIndex("requester", `${NODE_PREFIX}${metadata.name}`).map((request) => request.metadata.name),
    );
  return { run: (signal) => runTogether(signal, [(stop) => requests.run(stop), (stop) => controller.run(stop)]) };
}

/** The Node's own addresses prove nothing, because its kubelet can write them. */
export function validateServingRequest({ spec }: CertificateSigningRequest, claim: MachineClaim): string | undefined {
  const { name } = claim.metadata;
  if (!spec.groups?.includes("system:nodes")) return "It does not come from a node.";
  if (!spec.usages?.includes("server auth") || !spec.usages.every((usage) => USAGES.includes(usage)))
    return "It asks for more than a server needs.";
  try {
    const { subject, dnsNames, addresses, hasOthers } = parseSigningRequest(
      Buffer.from(spec.request, "base64").toString(),
    );
    const wanted = [
      [Oid.organization, "system:nodes"],
      [Oid.commonName, `${NODE_PREFIX}${name}`],
    ];
    if (
      !isDeepStrictEqual(
        subject.toSorted(([a], [b]) => a.localeCompare(b)),
        wanted,
      )
    )
      return "Its subject is not that of the node that sent it.";
    if (hasOthers || dnsNames.length + addresses.length === 0)
      return "It must ask for DNS names or IP addresses, and for nothing else.";
    const known = (types: string[]): string[] =>
      claim.status?.addresses?.flatMap(({ type, address }) => (types.includes(type) ? address : [])) ?? [];
    // The type matters: a VM's guest agent can report any text as an IP address.
    const ownNames = [name, ...known(NAME_ADDRESS_TYPES)].map(normalizeDnsName);
    if (dnsNames.some((each) => !ownNames.includes(normalizeDnsName(each))))
      return "It has a DNS name that is neither the node's nor one that the provider knows for this machine.";
    // A kubelet asks for a Hostname that is an IP address as an IP address.
    const own = known([...IP_ADDRESS_TYPES, "Hostname"])
      .filter((address) => isIP(address))
      .map(normalizeIp);
    const foreign = addresses.find((address) => !own.includes(address));
    return foreign && `The provider does not know ${foreign} as an address of this machine.`;
  } catch {
    return "It cannot be read.";
  }
}

function normalizeDnsName(name: string): string {
  return name.toLowerCase().replace(/\.$/, "");
}
