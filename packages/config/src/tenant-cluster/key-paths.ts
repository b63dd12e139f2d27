// The tables of this folder name keys by dotted paths. `[]` stands for each entry of a list, once in a path at most.
import { getValueAt } from "../common/vcluster-keys.ts";
import type { KeyPath } from "../problem.ts";

export const ETCD = "controlPlane.backingStore.etcd.deploy.statefulSet";

/** The same table, with `parent` before each path. */
export function nestPaths<Row>(parent: string, table: Record<string, Row>): Record<string, Row> {
  return Object.fromEntries(Object.entries(table).map(([path, row]) => [`${parent}.${path}`, row]));
}

export function findValues(values: unknown, path: string): { path: KeyPath; value: unknown }[] {
  const [parent = "", rest] = path.split(/\[\]\.?/);
  const found = getValueAt(values, parent);
  if (rest === undefined) return [{ path: parent.split("."), value: found }];
  return (Array.isArray(found) ? found : []).map((entry: unknown, index) => ({
    path: [...parent.split("."), index, ...(rest ? rest.split(".") : [])],
    value: rest ? getValueAt(entry, rest) : entry,
  }));
}
