import { expect, it } from "vitest";
import { GPU, gpu, large, setUpPool, small } from "../test-fixtures.ts";
import { findReplacementType, getReservationId } from "./capacity-reservations.ts";

it.each([
  ["without deleteFirst", {}, small, undefined],
  ["of a static pool", { deleteFirst: true, quantity: 1 }, small, undefined],
  ["with no count", { deleteFirst: true }, small, "pool"],
  [
    "with a count",
    { deleteFirst: true },
    { ...small, available: 0, full: true },
    expect.stringMatching(/^pool\.[0-9a-f]{16}$/),
  ],
])("names the reservation of a type %s", (_, written, type, expected) => {
  const { pool, poolTypes } = setUpPool(written, [type]);
  expect(getReservationId(pool, poolTypes.types[0])).toEqual(expected);
});

it.each([
  [{ cpu: 64 }, "large"],
  [{ [GPU]: 1 }, "gpu"],
  [{ [GPU]: 2 }, undefined],
])("replaces a node of %j with the cheapest available type that has its devices", (size, expected) => {
  const { poolTypes } = setUpPool({}, [{ ...small, available: 0 }, large, gpu]);
  expect(findReplacementType(poolTypes, size)?.name).toBe(expected);
});
