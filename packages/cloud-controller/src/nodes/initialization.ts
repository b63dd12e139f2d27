// What upstream's node controller would ask a cloud, answered from a MachineClaim.
import {
  ClaimAnnotation,
  type Labels,
  type MachineAddress,
  type MachineClaim,
  type Node,
  NodeLabel,
} from "@nodeyard/types";

const PROVIDED_IP = "alpha.kubernetes.io/provided-node-ip";

/** Returns the addresses, or the reason why there are none. The kubelet's own are kept if the claim has none. */
export function computeNodeAddresses(node: Node, claim: MachineClaim): MachineAddress[] | string {
  const [reported, known] = [node.status?.addresses ?? [], claim.status?.addresses ?? []];
  const provided =
    node.metadata.annotations?.[PROVIDED_IP]?.split(",").filter((ip) => !["0.0.0.0", "::"].includes(ip)) ?? [];
  const hostname = reported.filter(({ type }) => type === "Hostname");
  if (known.length === 0) {
    if (reported.length > hostname.length) return reported;
    if (provided.length > 0) return [...provided.map((address) => ({ type: "InternalIP", address })), ...hostname];
    return "Neither its machine nor its kubelet shows an address. Have the provider report one, or give the kubelet --node-ip.";
  }
  const chosen = provided.flatMap((ip) => known.find(({ address }) => address === ip) ?? []);
  if (chosen.length < provided.length) {
    return `Its kubelet has the address ${provided.join(", ")}, and its machine has ${known.map(({ address }) => address).join(", ")}. Fix the kubelet's --node-ip.`;
  }
  const others = known.filter(({ type }) => !chosen.some((each) => each.type === type));
  return [...chosen, ...others, ...(known.some(({ type }) => type === "Hostname") ? [] : hostname)];
}

export function buildNodeLabels({ metadata, spec }: MachineClaim): Labels {
  const given = {
    ...spec.properties,
    ...(JSON.parse(metadata.annotations?.[ClaimAnnotation.nodeLabels] ?? "{}") as Labels),
  };
  const [zone, region] = [given[NodeLabel.zone] ?? given.zone, given[NodeLabel.region] ?? given.region];
  return {
    [NodeLabel.instanceType]: spec.typeRef,
    "beta.kubernetes.io/instance-type": spec.typeRef,
    ...(zone && { [NodeLabel.zone]: zone, "failure-domain.beta.kubernetes.io/zone": zone }),
    ...(region && { [NodeLabel.region]: region, "failure-domain.beta.kubernetes.io/region": region }),
  };
}
