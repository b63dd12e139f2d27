// Which endpoint a hosted cluster would publish with new values.
import { getValueAt } from "@nodeyard/config";
import { type Deployment, GROUP, isMap, type Service } from "@nodeyard/types";
import { parse } from "yaml";
import type { Values } from "./values.ts";

export interface ControlPlaneObjects {
  service?: Service;
  deployment?: Deployment;
}

/** `unknown`: the host gives the control plane's Service its address, and may give it another. */
export type EndpointChange = { endpoint: string } | "same" | "unknown";

const ADDRESS_FIELDS = ["clusterIP", "loadBalancerIP", "loadBalancerClass"] as const;

export function predictEndpoint(values: Values, { service, deployment }: ControlPlaneObjects): EndpointChange {
  const get = (path: string): unknown => getValueAt(values, `controlPlane.${path}`);
  const written = get("endpoint");
  if (typeof written === "string" && written) {
    const { hostname, port } = new URL(`https://${written}`);
    return { endpoint: `${hostname}:${port || 443}` };
  }
  const config = deployment?.spec?.template.metadata?.annotations?.[`${GROUP}/config`];
  if (!service?.spec || !config || getValueAt(parse(config), "endpoint")) return "unknown";

  const { spec, metadata } = service;
  const [annotations, nodePort] = [get("service.annotations"), get("service.httpsNodePort")];
  // The host fills in a clusterIP that the values leave out.
  const isSameField = (key: (typeof ADDRESS_FIELDS)[number]): boolean =>
    (get(`service.spec.${key}`) || (key === "clusterIP" ? spec[key] : undefined)) === spec[key];
  const checks = [
    (get("service.spec.type") ?? "LoadBalancer") === spec.type,
    ...ADDRESS_FIELDS.map(isSameField),
    spec.type !== "NodePort" || !nodePort || nodePort === spec.ports?.find(({ name }) => name === "https")?.nodePort,
    // Most load balancers take their address or its pool from an annotation.
    spec.type !== "LoadBalancer" ||
      Object.entries(isMap(annotations) ? annotations : {}).every(
        ([key, value]) => metadata.annotations?.[key] === String(value),
      ),
  ];
  return checks.every(Boolean) ? "same" : "unknown";
}
