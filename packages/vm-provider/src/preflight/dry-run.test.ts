import { ApiError, type Client } from "@nodeyard/kube";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { FakeCluster } from "../testing/fake-cluster.ts";
import { buildTemplate } from "../testing/objects.ts";
import { DryRunCache } from "./dry-run.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const template = buildTemplate();

function setUp(error?: Error) {
  const accepted = { spec: { template: { spec: { architecture: "arm64" } } } };
  const create = vi.fn<(...args: unknown[]) => Promise<object>>(async () => (error ? Promise.reject(error) : accepted));
  const onRefusalExpired = vi.fn<() => void>();
  return {
    create,
    onRefusalExpired,
    cache: new DryRunCache({ create } as unknown as Pick<Client, "create">, new FakeCluster(), onRefusalExpired),
  };
}

it("an accepted VM is not stored, gives its architecture, and is cached for ten minutes", async () => {
  const { cache, create, onRefusalExpired } = setUp();
  expect(await cache.findArchitecture(template)).toBe("arm64");
  vi.advanceTimersByTime(599_999);
  expect(await cache.findRefusal(template)).toBeUndefined();
  expect(create.mock.calls.map(([, , options]) => options)).toEqual([{ dryRun: true }]);
  vi.advanceTimersByTime(1);
  await cache.findRefusal(template);
  expect([create.mock.calls.length, onRefusalExpired.mock.calls.length]).toEqual([2, 0]);
});

it("a refusal expires after five seconds, and has the type checked again", async () => {
  const { cache, onRefusalExpired } = setUp(new ApiError("POST", 403, { message: "exceeded quota: q" }));
  expect((await cache.findRefusal(template))?.reason).toBe("QuotaExceeded");
  vi.advanceTimersByTime(5000);
  expect(onRefusalExpired).toHaveBeenCalledOnce();
});

it("each template gets a dry run of its own", async () => {
  const { cache, create } = setUp();
  for (const type of [{}, { image: "os:2" }, { properties: { "kubernetes.io/arch": "arm64" } }])
    await cache.findRefusal(buildTemplate(type));
  expect(create).toHaveBeenCalledTimes(3);
});

it("a name conflict counts as accepted", async () => {
  expect(await setUp(new ApiError("POST", 409, {})).cache.findRefusal(template)).toBeUndefined();
});

it("an outage is thrown, and not cached", async () => {
  const { cache, create } = setUp(new Error("no route"));
  await expect(cache.findRefusal(template)).rejects.toThrow("no route");
  await expect(cache.findArchitecture(template)).rejects.toThrow("no route");
  expect(create).toHaveBeenCalledTimes(2);
});

it("a VM whose image is missing has no architecture", async () => {
  expect(await setUp().cache.findArchitecture(buildTemplate({}, { image: "none" }, "harvester"))).toBeUndefined();
});
