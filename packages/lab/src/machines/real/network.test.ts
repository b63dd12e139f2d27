import { expect, it } from "vitest";
import { getMachineAddress } from "./network.ts";

it("numbers machines outside the gateway's block, 250 to a block", () => {
  expect([0, 249, 250].map(getMachineAddress)).toEqual(["10.77.1.1", "10.77.1.250", "10.77.2.1"]);
});
