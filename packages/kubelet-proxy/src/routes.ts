import { HttpError } from "./http-error.ts";

/** The node-level paths that are served. Only these exact paths are ever sent to a kubelet. */
const NODE_PATHS = {
  "/stats/summary": "summary",
  "/metrics": "metrics",
  "/metrics/cadvisor": "metrics",
  "/metrics/probes": "metrics",
  "/metrics/resource": "metrics",
  "/pods": "pods",
  "/runningpods": "runningpods",
  "/healthz": "healthz",
} as const;

const POD_KINDS = ["containerLogs", "exec", "attach", "portForward"] as const;

/** Every route, without the names in it. */
export const ROUTE_PATHS = [...Object.keys(NODE_PATHS), ...POD_KINDS.map((kind) => `/${kind}`)];

export type NodePath = keyof typeof NODE_PATHS;

export interface NodeRoute {
  kind: (typeof NODE_PATHS)[NodePath];
  path: NodePath;
  query: URLSearchParams;
}

export interface PodRoute {
  kind: (typeof POD_KINDS)[number];
  namespace: string;
  pod: string;
  uid?: string;
  container?: string;
  query: URLSearchParams;
}

export type Route = NodeRoute | PodRoute;

const SEGMENT = /^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$/;

/** Returns only validated names. The raw path is never forwarded. */
export function parseRoute(method: string, url: string): Route {
  const [, path = "", search] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const segments = path.split("/").filter(Boolean).map(decode);
  const query = new URLSearchParams(search);
  const route =
    path.startsWith("/") && segments.every((s) => SEGMENT.test(s)) ? matchRoute(segments, query) : undefined;
  if (!route) throw new HttpError(403, "A shared node's kubelet does not offer this path to tenants.");

  const isStream = "pod" in route && route.kind !== "containerLogs";
  if (method !== "GET" && !(isStream && method === "POST"))
    throw new HttpError(405, `This path does not take ${method}.`);
  return route;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return "";
  }
}

function matchRoute(segments: string[], query: URLSearchParams): Route | undefined {
  const path = `/${segments.join("/")}`;
  if (Object.hasOwn(NODE_PATHS, path)) return { kind: NODE_PATHS[path as NodePath], path: path as NodePath, query };

  const [kind, namespace, pod, ...rest] = segments;
  if (!namespace || !pod) return undefined;
  const target = { namespace, pod, query };
  if (kind === "portForward" && rest.length <= 1) return { kind, ...target, uid: rest[0] };
  if (kind === "containerLogs" && rest.length === 1) return { kind, ...target, container: rest[0] };
  if ((kind === "exec" || kind === "attach") && (rest.length === 1 || rest.length === 2)) {
    return { kind, ...target, container: rest.at(-1), uid: rest.at(-2) };
  }
  return undefined;
}
