import { expect, it } from "vitest";
import * as z from "zod";
import { parseSettings } from "./settings.ts";

const schema = z.strictObject({ region: z.string(), disks: z.int().default(1) });

it("gives the settings with their defaults", () => {
  expect(parseSettings(schema, { region: "north" }, "settings")).toEqual({ region: "north", disks: 1 });
});

it.each([
  [undefined, "spec.custom.settings.region: is missing. Set it to text."],
  [{ region: "north", disk: 2 }, /^spec\.custom\.settings\.disk: is not a known key\..*disks/],
  [{ region: "north", disks: "two" }, /^spec\.custom\.settings\.disks: .*number/],
])("refuses %j for good, with the key and the fix", (settings, message) => {
  const parse = () => parseSettings(schema, settings, "spec.custom.settings");
  expect(parse).toThrow(message);
  expect(parse).toThrow(expect.objectContaining({ name: "PermanentFailure", reason: "InvalidSettings" }));
});
