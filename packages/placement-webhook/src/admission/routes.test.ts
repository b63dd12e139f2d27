import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { Metrics } from "@nodeyard/service";
import { describe, expect, it, onTestFinished } from "vitest";
import type { AdmissionResponse } from "./review.ts";
import { createAdmissionApp } from "./routes.ts";

const buildReview = (spec: unknown = {}, kind = "Pod") =>
  JSON.stringify({ request: { uid: "1", kind: { kind }, operation: "CREATE", object: { metadata: {}, spec } } });

/** Serves the routes on a port of its own, with a handler that always gives this result. */
async function serve(result: AdmissionResponse | Error = {}, hasSynced = true) {
  const handle = () => (result instanceof Error ? Promise.reject(result) : Promise.resolve(result));
  const logged: object[] = [];
  const write = (fields: object) => void logged.push(fields);
  const log = { debug: write, info: write, warn: write, error: write };
  const app = createAdmissionApp({
    handler: { mutate: handle, validate: handle },
    hasSynced: () => hasSynced,
    log,
    metrics: new Metrics(),
  });
  const server = app.listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const post = async (body: string, path = "/mutate") => {
    const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, {
      method: "POST",
      body,
    });
    return { status: response.status, text: await response.text() };
  };
  return { post, logged };
}

it.each<[AdmissionResponse, object]>([
  [{ patch: [], warnings: [] }, { allowed: true }],
  [
    { patch: [{}], warnings: ["w"] },
    { allowed: true, patchType: "JSONPatch", patch: "W3t9XQ==", warnings: ["w"] },
  ],
  [
    { patch: [{}], denial: "no" },
    { allowed: false, status: { code: 403, reason: "Forbidden", message: "no" } },
  ],
])("the result %j becomes an AdmissionReview", async (result, response) => {
  const { post } = await serve(result);
  expect(JSON.parse((await post(buildReview())).text)).toEqual({
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    response: { uid: "1", ...response },
  });
});

describe("an error response", () => {
  it.each([
    ["", "not JSON"],
    ["{", "not JSON"],
    ["null", "the body is missing"],
    ["[]", "the body is missing"],
    ["{}", "request is missing"],
    ['{"request":{"uid":1}}', "request.uid is"],
    [buildReview(7), "request.object.spec is"],
    [buildReview({ nodeSelector: "a" }), "spec.nodeSelector is"],
    [buildReview({ tolerations: [null] }), "spec.tolerations.0 is"],
    [buildReview({ tolerations: [{ key: {} }] }), "spec.tolerations.0.key is"],
    [buildReview({}, "DaemonSet"), "spec.template is"],
    [buildReview({}, "Binding"), "object.target is"],
  ])("is 400 for the malformed review %s", async (body, message) => {
    const { post } = await serve();
    expect([await post(body), await post(body, "/validate")]).toEqual(
      Array(2).fill({ status: 400, text: expect.stringContaining(message) }),
    );
  });

  it("is 404 for another route", async () => {
    expect((await (await serve()).post(buildReview(), "/other")).status).toBe(404);
  });

  it("is 503 until the caches have synced", async () => {
    expect((await (await serve({}, false)).post(buildReview())).status).toBe(503);
  });

  it("is 500 if the handler fails, and only the log has the cause", async () => {
    const { post, logged } = await serve(new Error("host.internal is down"));
    expect(await post(buildReview())).toEqual({ status: 500, text: expect.not.stringContaining("host.internal") });
    expect(logged).toEqual([{ error: "host.internal is down" }]);
  });
});
