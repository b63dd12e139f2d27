import { BACK_END_ANNOTATION, type Node, type Service } from "@nodeyard/types";
import { FINALIZER } from "./load-balancer.ts";

const OWN_CLASS = "or set loadBalancer.class, and give that class to new Services";

/** For a Service that is not adopted yet: which other controller serves it, and the setting to change. */
export function findConflictingController(
  { metadata, spec, status }: Service,
  nodes: Node[],
  backEnd: string,
): string | undefined {
  const owner = metadata.annotations?.[BACK_END_ANNOTATION];
  if (owner)
    return `It is served by nodeyard's ${owner} back end. Change its type to ClusterIP and back while that runs, or remove the annotation ${BACK_END_ANNOTATION}.`;
  if (spec?.loadBalancerClass) return undefined;
  const setting = nodes.map(findServiceLbFix).find(Boolean);
  if (setting)
    return `ServiceLB serves the Services that have no class. ${setting} in config.yaml on every server, ${OWN_CLASS}.`;
  if (!status?.loadBalancer?.ingress?.length && !metadata.finalizers?.includes(FINALIZER)) return undefined;
  return `Another load balancer serves it. Switch that off and annotate this Service with ${BACK_END_ANNOTATION}=${backEnd}, ${OWN_CLASS}.`;
}

/** k3s and RKE2 put a server's whole configuration on its Node. */
function findServiceLbFix({ metadata: { annotations = {} } }: Node): string | undefined {
  const [k3s, rke2] = ["k3s", "rke2"].map((name) =>
    (annotations[`${name}.io/node-args`] ?? "").replace(/[[\]",=]+/g, " "),
  );
  if (k3s?.startsWith(" server ") && !/ --disable( [a-z][\w-]*)* servicelb /.test(k3s))
    return "Add servicelb to `disable`";
  return rke2 && / --enable-servicelb (?!false)/.test(rke2) ? "Remove `enable-servicelb`" : undefined;
}
