import fc from "fast-check";
import { expect, it } from "vitest";
import { HttpError } from "./http-error.ts";
import { parseRoute } from "./routes.ts";

function tryParse(url: string, method = "GET") {
  try {
    return parseRoute(method, url);
  } catch (error) {
    if (error instanceof HttpError) return error.status;
    throw error;
  }
}

it.each([
  ["/stats/summary?only_cpu_and_memory=true", { kind: "summary" }],
  ["/runningpods/", { kind: "runningpods" }],
  ["//metrics/%63advisor", { path: "/metrics/cadvisor" }],
  ["/containerLogs/dev/web/app?follow=true", { kind: "containerLogs", namespace: "dev", pod: "web", container: "app" }],
  ["/exec/dev/web/app", { kind: "exec", container: "app", uid: undefined }],
  ["/attach/dev/web/1234/app", { kind: "attach", container: "app", uid: "1234" }],
  ["/portForward/dev/web/1234", { kind: "portForward", pod: "web", uid: "1234" }],
])("reads %s", (url, route) => expect(tryParse(url)).toMatchObject(route));

it.each([
  "/",
  "/configz",
  "/logs/",
  "/logs/syslog",
  "/run/dev/web/app",
  "/checkpoint/dev/web/app",
  "/debug/pprof/metrics",
  "/metrics/slis",
  "/logs/pods",
  "/metrics/../configz",
  "/configz/../metrics",
  "/metrics/%2e%2e/configz",
  "/metrics%2Fcadvisor",
  "/containerLogs/dev/web/..%2f..%2fother",
  "/containerLogs/dev/web%00/app",
  "/containerLogs/dev/web/%",
  "/exec/dev/web",
  "/constructor",
  "https://other/metrics",
])("refuses %s", (url) => expect(tryParse(url)).toBe(403));

it("takes POST only for streams", () => {
  expect(tryParse("/exec/dev/web/app", "POST")).toMatchObject({ kind: "exec" });
  expect([tryParse("/pods", "POST"), tryParse("/exec/dev/web/app", "DELETE")]).toEqual([405, 405]);
});

it("returns only plain names for any path", () => {
  const piece = fc.oneof(
    fc.constantFrom("dev", "web", "..", ".", "%2f", "%2e", "%", "\\", "#", "%0a", ""),
    fc.string(),
  );
  const start = fc.constantFrom("exec", "attach", "portForward", "containerLogs");
  fc.assert(
    fc.property(start, fc.array(fc.array(piece, { maxLength: 2 }), { maxLength: 5 }), (first, rest) => {
      const route = tryParse(`/${first}/${rest.map((pieces) => pieces.join("")).join("/")}`);
      const names =
        typeof route === "object" && "pod" in route ? [route.namespace, route.pod, route.container, route.uid] : [];
      expect(names.filter((name) => name !== undefined && !/^[a-z0-9][a-z0-9.-]*$/i.test(name))).toEqual([]);
    }),
    { numRuns: 1000 },
  );
});
