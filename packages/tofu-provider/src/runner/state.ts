interface State {
  resources?: {
    module?: string;
    mode: string;
    type: string;
    name: string;
    instances: { index_key?: string | number; status?: string }[];
  }[];
}

export interface StateResource {
  address: string;
  tainted: boolean;
}

/** The managed resources in the output of `tofu state pull`, which is empty if there is no state. */
export function parseResources(text: string): StateResource[] {
  const { resources = [] } = JSON.parse(text.trim() || "{}") as State;
  return resources
    .filter(({ mode }) => mode === "managed")
    .flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, status }) => ({
        address: `${module ? `${module}.` : ""}${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`,
        tainted: status === "tainted",
      })),
    );
}
