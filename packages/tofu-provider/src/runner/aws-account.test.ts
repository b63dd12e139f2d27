import { expect, it } from "vitest";
import { buildAccountQuery } from "./aws-account.ts";
import type { Attributes } from "./state.ts";

const AWS = 'provider["registry.opentofu.org/hashicorp/aws"]';
const arn = "arn:aws:ec2:eu-west-1:111111111111:instance/i-0abc";
const buildQuery = (provider: string, attributes: Attributes = { arn }) =>
  buildAccountQuery({ address: "aws_instance.this", type: "aws_instance", tainted: false, provider, attributes });

it.for<[string, Attributes, string | undefined, string, boolean]>([
  ["its own account and region", { arn }, "111111111111", "eu-west-1", true],
  ["another account", { arn }, "222222222222", "eu-west-1", false],
  ["no answer", { arn }, undefined, "eu-west-1", false],
  ["another region", { arn }, "111111111111", "us-east-1", false],
  ["another default region, which its own overrides", { arn, region: "eu-west-1" }, "111111111111", "us-east-1", true],
])("compares an instance with %s", ([, attributes, account, region, expected]) => {
  const read = (address: string) => (address.includes("aws_region") ? { id: region } : { account_id: account });
  expect(buildQuery(AWS, attributes)?.matches(read)).toBe(expected);
});

it("asks with the instance's own provider configuration", () => {
  expect(JSON.parse(buildQuery(`${AWS}.nodes`)?.file ?? "")).toMatchObject({
    data: { aws_caller_identity: { nodeyard_check: { provider: "aws.nodes" } } },
  });
});

it("cannot ask for a child module's provider, or without an account in the ARN", () => {
  const withoutAccount = { arn: "arn:aws:ec2:eu-west-1::instance/i-0abc" };
  expect([buildQuery(`module.node.${AWS}`), buildQuery(AWS, withoutAccount)]).toEqual([undefined, undefined]);
});
