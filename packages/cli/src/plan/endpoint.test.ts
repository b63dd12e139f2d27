import type { Deployment, Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { predictEndpoint } from "./endpoint.ts";

function buildObjects(type: string, endpoint = "") {
  const spec = { type, clusterIP: "10.96.0.9", ports: [{ name: "https", port: 443, nodePort: 30_443 }] };
  const template = { metadata: { annotations: { "nodeyard.dev/config": `endpoint: "${endpoint}"` } } };
  const service: Service = { metadata: { name: "demo", annotations: { pool: "a" } }, spec };
  return { service, deployment: { metadata: { name: "demo" }, spec: { selector: {}, template } } as Deployment };
}

it.each([
  [{ endpoint: "API.example" }, {}, { endpoint: "api.example:443" }],
  [{}, buildObjects("LoadBalancer"), "same"],
  [{ service: { annotations: { pool: "a" } } }, buildObjects("LoadBalancer"), "same"],
  [{ service: { annotations: { pool: "b" } } }, buildObjects("LoadBalancer"), "unknown"],
  [{ service: { spec: { loadBalancerIP: "192.0.2.1" } } }, buildObjects("LoadBalancer"), "unknown"],
  [{}, buildObjects("NodePort"), "unknown"],
  [{ service: { spec: { type: "NodePort" } } }, buildObjects("NodePort"), "same"],
  [{ service: { spec: { type: "NodePort" }, httpsNodePort: 31_000 } }, buildObjects("NodePort"), "unknown"],
  [{}, buildObjects("LoadBalancer", "api.example:443"), "unknown"],
  [{}, {}, "unknown"],
])("controlPlane: %j gives the right endpoint (%#)", (controlPlane, objects, expected) => {
  expect(predictEndpoint({ controlPlane }, objects)).toEqual(expected);
});
