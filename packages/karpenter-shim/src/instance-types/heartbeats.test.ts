import type { NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import { Heartbeats } from "./heartbeats.ts";

type Beat = [seenAt: number, written: number | undefined, phase?: string];

// In seconds. The provider's clock is far from the shim's.
it.each<[string, Beat[], number, number]>([
  ["was seen once", [[0, 9000]], 1, 0],
  [
    "was renewed",
    [
      [0, 9000],
      [20, 9020],
    ],
    25,
    25,
  ],
  [
    "was renewed, and then no more",
    [
      [0, 9000],
      [20, 9020],
      [45, 9020],
    ],
    50,
    0,
  ],
  [
    "first appeared",
    [
      [0, undefined],
      [5, 9000],
    ],
    5,
    30,
  ],
  [
    "was removed by a provider that stopped",
    [
      [0, 9000],
      [20, 9020],
      [21, undefined],
    ],
    21,
    0,
  ],
  [
    "went back with a restored host",
    [
      [0, 9000],
      [20, 9020],
      [21, 5000],
    ],
    21,
    0,
  ],
  [
    "changed while the shim was cut off",
    [
      [0, 9000],
      [600, 9020],
    ],
    600,
    0,
  ],
  [
    "was renewed twice after a gap",
    [
      [0, 9000],
      [600, 9600],
      [620, 9620],
    ],
    620,
    30,
  ],
  [
    "comes from a provider that has lost its infrastructure",
    [
      [0, 9000],
      [20, 9020, "Failed"],
    ],
    20,
    0,
  ],
])("trusts a provider's node types for the right time if its heartbeat %s", (_, beats, askedAt, remaining) => {
  let now = 0;
  const heartbeats = new Heartbeats(() => now * 1000);
  for (const [seenAt, written, phase = "Available"] of beats) {
    now = seenAt;
    const heartbeatTime = written && new Date(written * 1000).toISOString();
    heartbeats.observe("vms", { status: { phase, heartbeatTime } } as NodeProvider);
  }
  now = askedAt;
  expect(heartbeats.getRemainingMs("vms")).toBe(remaining * 1000);
});
