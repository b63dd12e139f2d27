import { expect, it } from "vitest";
import { findChecksum } from "./download.ts";

it.each([
  ["abc\n", "abc"],
  ["abc  other.tgz\ndef  tool.tgz\n", "def"],
  ["\ndef *tool.tgz\r\n", "def"],
  ["abc  tool.tgz.sig\n", undefined],
  ["", undefined],
])("reads the checksum of tool.tgz in %j as %s", (text, checksum) => {
  expect(findChecksum(text, "tool.tgz")).toBe(checksum);
});
