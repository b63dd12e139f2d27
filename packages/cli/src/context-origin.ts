// The kubeconfig extension by which `connect` marks its entries, and which leads from them back to the host.
import { GROUP } from "@nodeyard/types";
import * as z from "zod";
import type { KubeconfigEntry } from "./cluster-flags.ts";

const EXTENSION = `${GROUP}/tenant-cluster`;

const originSchema = z.object({
  hostContext: z.string(),
  /** A context's name does not tell hosts apart: many are called "default". */
  hostServer: z.string(),
  namespace: z.string(),
  name: z.string(),
});
const extensionSchema = z.object({ name: z.literal(EXTENSION), extension: originSchema });

export type Origin = z.infer<typeof originSchema>;

export function addOrigin(entry: KubeconfigEntry, origin: Origin): KubeconfigEntry {
  return { ...entry, extensions: [{ name: EXTENSION, extension: { ...origin } }] };
}

export function readOrigin({ extensions }: KubeconfigEntry = {}): Origin | undefined {
  if (!Array.isArray(extensions)) return undefined;
  return extensions.map((each) => extensionSchema.safeParse(each).data?.extension).find(Boolean);
}

export function hasOrigin(entry: KubeconfigEntry | undefined, { hostServer, namespace, name }: Origin): boolean {
  const found = readOrigin(entry ?? {});
  return found?.hostServer === hostServer && found.namespace === namespace && found.name === name;
}
