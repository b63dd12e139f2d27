import { joinSchema } from "@nodeyard/config/karpenter-shim";
import type { NodeProvider } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findUnusableCloudInit } from "./cloud-init-support.ts";

const buildProvider = (kind: string) => ({ metadata: { name: "p" }, spec: { [kind]: {} } }) as NodeProvider;
const plain = { name: "t", choices: [] };
const find = (kind: string, join: object, types: Parameters<typeof findUnusableCloudInit>[3] = [plain]) =>
  findUnusableCloudInit(joinSchema.parse(join), "metal", buildProvider(kind), types)?.message;
const cloudInit = { packages: ["nfs-common"] };

it.each(["ssh", "bcm"])("refuses cloud-init data by name, for a pool of the kind %s", (kind) => {
  expect(find(kind, { cloudInit })).toMatch(/^join\.cloudInit cannot .* add metal to join\.skipCloudInitFor\.$/);
  const choices = [{ keys: ["vcluster.com/user-data"], values: ["runcmd: [x]"], isOpen: false }];
  expect(find(kind, {}, [plain, { name: "big", choices }])).toContain("vcluster.com/user-data of the type big");
});

it("refuses nothing where it takes effect, is empty or is skipped", () => {
  const skipped = { cloudInit, skipCloudInitFor: ["metal"] };
  const found = [find("terraform", { cloudInit }), find("ssh", { cloudInit: "#cloud-config\n" }), find("ssh", skipped)];
  expect(found).toEqual([undefined, undefined, undefined]);
});
