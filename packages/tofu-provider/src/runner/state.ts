import type { Outputs } from "../stacks/record.ts";

export type Attributes = Partial<Record<string, unknown>>;

interface StateFile {
  outputs?: Partial<Outputs>;
  encrypted_data?: string;
  resources?: {
    module?: string;
    mode: string;
    type: string;
    name: string;
    provider?: string;
    instances: { index_key?: string | number; status?: string; attributes?: Attributes }[];
  }[];
}

export interface StateResource {
  address: string;
  type: string;
  /** The address of its provider's configuration. */
  provider?: string;
  tainted: boolean;
  attributes: Attributes;
}

export interface State {
  /** Without data sources. */
  resources: StateResource[];
  outputs: Partial<Outputs>;
}

/** For the output of `tofu state pull`, which is empty if there is no state. */
export function parseState(text: string): State {
  const { resources = [], outputs = {} } = JSON.parse(text.trim() || "{}") as StateFile;
  const managed = resources
    .filter(({ mode }) => mode === "managed")
    .flatMap(({ module, type, name, provider, instances }) =>
      instances.map(({ index_key: key, status, attributes = {} }) => ({
        address: `${module ? `${module}.` : ""}${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`,
        type,
        provider,
        tainted: status === "tainted",
        attributes,
      })),
    );
  return { resources: managed, outputs };
}

/** For a state as it is stored, which its module may encrypt. */
export function mayHaveResources(text: string): boolean {
  return (JSON.parse(text) as StateFile).encrypted_data !== undefined || parseState(text).resources.length > 0;
}
