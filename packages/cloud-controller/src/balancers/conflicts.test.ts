import { expect, it } from "vitest";
import { findConflictingController } from "./conflicts.ts";

it.each<[string, string[], string | undefined]>([
  ["k3s", ["server"], "Add servicelb"],
  ["k3s", ["server", "--disable=servicelb"], undefined],
  ["k3s", ["server", "--disable", "traefik", "--disable", "servicelb"], undefined],
  ["k3s", ["server", "--disable", "traefik", "--node-label", "servicelb"], "Add servicelb"],
  ["k3s", ["agent"], undefined],
  ["rke2", ["server"], undefined],
  ["rke2", ["server", "--enable-servicelb", "true"], "Remove `enable-servicelb`"],
  ["rke2", ["server", "--enable-servicelb=false"], undefined],
])("reads %s %j", (distribution, args, fix) => {
  const node = { metadata: { name: "a", annotations: { [`${distribution}.io/node-args`]: JSON.stringify(args) } } };
  expect(findConflictingController({ metadata: { name: "web" } }, [node], "nginx")).toEqual(
    fix && expect.stringContaining(fix),
  );
});
