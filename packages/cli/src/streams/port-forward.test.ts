import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { readData } from "./port-forward.ts";

it.each([[["\0PP", "\x01PP", "\0ab", "\x01reset", "\0c"]], [["\0PPab", "\0c"]], [["\0", "\0P", "\0Pabc"]]])(
  "takes the data, without the port's number, from %j",
  async (messages) => {
    expect(await text(readData(Readable.from(messages.map((each) => Buffer.from(each)))))).toBe("abc");
  },
);
