import { expect, it } from "vitest";
import { BcmClient } from "./client.ts";
import type { Device } from "./device.ts";

it.each([undefined, "", "dgx-01", "00000000-0000-0000-0000-000000000000"])(
  "sends no power operation for the UUID %j",
  async (uuid) => {
    const client = new BcmClient({ endpoint: "" }, { cert: "", key: "" }, new AbortController().signal);
    await expect(client.setPower({ uuid } as Device, "OFF")).rejects.toThrow("needs the UUID of one device");
  },
);
