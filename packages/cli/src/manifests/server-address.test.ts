import { UsageError } from "@nodeyard/config";
import { expect, it } from "vitest";
import { parseServerAddress, type ServerAccess } from "./server-address.ts";

const DEFAULTS = ["/var/lib/rancher/rke2/server/manifests", "/var/lib/rancher/k3s/server/manifests"];
const SSH = "ssh -T -o BatchMode=yes -o ConnectTimeout=15";

it.each<[string, ServerAccess, string, string[]]>([
  ["/srv/a", {}, "sh", ["/srv/a"]],
  ["../a", { sudo: true }, "sudo -n sh", ["../a"]],
  ["-P", {}, "sh", ["./-P"]],
  ["ssh://one.invalid", {}, `${SSH} -- one.invalid sh`, DEFAULTS],
  ["ssh://one.invalid/", {}, `${SSH} -- one.invalid sh`, DEFAULTS],
  ["ssh://root@one.invalid:2222/srv/a b", {}, `${SSH} -l root -p 2222 -- one.invalid sh`, ["/srv/a b"]],
  ["ssh://ann@corp@[2001:db8::1]", {}, `${SSH} -l ann@corp -- 2001:db8::1 sh`, DEFAULTS],
  ["ssh://one.invalid", { sudo: true, "ssh-config": "f" }, `${SSH} -F f -- one.invalid sudo -n sh`, DEFAULTS],
])("reaches %s with %j", (name, access, command, directories) => {
  expect(parseServerAddress(name, access)).toEqual({ command: command.split(" "), directories });
});

it.each(["https://a", "ssh://", "ssh://-oProxyCommand=x", "ssh://-l@a", "ssh://a:port", "ssh://a b"])(
  "refuses %s",
  (name) => {
    expect(() => parseServerAddress(name, {})).toThrow(UsageError);
    expect(() => parseServerAddress(name, {})).toThrow(`"${name}" is not a server`);
  },
);
