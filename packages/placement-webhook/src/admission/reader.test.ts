import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { OversizedReviewError, ReviewReader } from "./reader.ts";

const podWith = (spec: object) => ({ metadata: { name: "web" }, spec: { containers: [], ...spec } });

describe("reading a review", () => {
  const buildBody = (object: object, oldObject = object) => {
    const request = { uid: "1", kind: { kind: "Pod" }, operation: "UPDATE", object, oldObject };
    return Readable.from([Buffer.from(JSON.stringify({ request }))]);
  };

  it("keeps nothing of the 36 MB that two pods of 3 MB can be as JSON, but what it needs", async () => {
    const pod = podWith({ nodeName: "n1", containers: [{ name: "app", args: ["\u0001".repeat(3_000_000)] }] });
    expect(await new ReviewReader().read(buildBody(pod), async ({ object, oldObject }) => [object, oldObject])).toEqual(
      [
        { metadata: {}, spec: { containers: [{}], nodeName: "n1" } },
        { metadata: {}, spec: {} },
      ],
    );
  });

  it("refuses more objects than 3 MiB of protobuf can hold", async () => {
    const pod = podWith({ tolerations: Array(1_600_000).fill({}) });
    await expect(new ReviewReader().read(buildBody(pod), async () => {})).rejects.toThrow(OversizedReviewError);
  });

  it("holds one large pod at a time, and lets small ones pass", async () => {
    const [reader, seen] = [new ReviewReader(), [] as string[]];
    const large = podWith({ tolerations: Array(100_000).fill({}) });
    let release = () => {};
    const first = reader.read(
      buildBody(large),
      () => (seen.push("first"), new Promise<void>((end) => (release = end))),
    );
    const second = reader.read(buildBody(large), async () => seen.push("second"));
    await expect.poll(() => seen).toEqual(["first"]);
    await reader.read(buildBody(podWith({})), async () => seen.push("small"));
    release();
    await Promise.all([first, second]);
    expect(seen).toEqual(["first", "small", "second"]);
  });
});
