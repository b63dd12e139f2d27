// EC2 answers "not found" for an instance of another account or region, and a role can change with no trace in the runner.
// So a check also asks AWS who it is, and compares that with the instance's ARN.
import type { Attributes, StateResource } from "./state.ts";

const NAME = "nodeyard_check";
const [IDENTITY, REGION] = [`data.aws_caller_identity.${NAME}`, `data.aws_region.${NAME}`];

export interface AccountQuery {
  /** A file of the module, in JSON. */
  file: string;
  targets: string[];
  matches(read: (address: string) => Attributes | undefined): boolean;
}

/** Undefined for another cloud, and for a provider that a child module configures, which the root cannot use. */
export function buildAccountQuery({ provider = "", attributes }: StateResource): AccountQuery | undefined {
  const configuration = /^provider\["[^"]+\/hashicorp\/aws"\](\.[\w-]+)?$/.exec(provider);
  const [, region, account] = /^arn:[\w-]+:ec2:([\w-]+):(\d+):/.exec(String(attributes.arn)) ?? [];
  if (!configuration || !account) return undefined;
  const source = { [NAME]: { provider: `aws${configuration[1] ?? ""}` } };
  return {
    file: JSON.stringify({ data: { aws_caller_identity: source, aws_region: source } }),
    targets: [IDENTITY, REGION],
    // From version 6 on, the plugin reads a resource in the region that its state names.
    matches: (read) => read(IDENTITY)?.account_id === account && (attributes.region ?? read(REGION)?.id) === region,
  };
}
