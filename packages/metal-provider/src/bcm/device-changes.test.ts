import { expect, it } from "vitest";
import { finishInstall, requestInstall, setMark, undoChanges } from "./device-changes.ts";
import type { Device } from "./device.ts";

const PLAIN = { uuid: "u", hostname: "h", installMode: "", nextBootInstallMode: "", finalize: "", extra_values: null };
const apply = (device: Device, ...changes: ((device: Device) => Partial<Device>)[]) =>
  changes.reduce((changed, change) => ({ ...changed, ...change(changed) }), device);
const request = (token: string) => (device: Device) => requestInstall(device, token);

it.each(["", "#!/bin/bash\nexit 0\n", "#!/usr/bin/env bash\necho '$&'", "#!/bin/sh -e\n"])(
  "the finalize script %j gets only the last token, and is put back",
  (finalize) => {
    const device = { ...PLAIN, finalize, installMode: "SKIP" };
    const requested = apply(
      device,
      (each) => setMark(each, "mark"),
      request("first"),
      finishInstall,
      request("second"),
      request("third"),
    );
    expect(requested.finalize?.match(/echo \w+ >\S+/g)).toEqual(["echo third >/localdisk/etc/nodeyard-install)"]);
    expect(apply(requested, finishInstall)).toMatchObject({ finalize, installMode: "NOSYNC" });
    expect(apply(requested, undoChanges)).toEqual(device);
  },
);

it.each(["#!/usr/bin/python3\n", "#!/bin/tcsh\n", "echo no first line\n"])(
  "does not add to the script %j",
  (finalize) => {
    expect(() => requestInstall({ ...PLAIN, finalize }, "token")).toThrow("Move it to its category");
  },
);

it("does not call off an install that someone else has requested", () => {
  expect(apply({ ...PLAIN, nextBootInstallMode: "FULL" }, undoChanges).nextBootInstallMode).toBe("FULL");
});
