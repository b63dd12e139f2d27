import { expect, it } from "vitest";
import { buildStack } from "../test-fixtures.ts";
import { buildEnvironmentValues, computeCredentialsDigest, filterEnv } from "./variables.ts";

it("gives a module the environment's outputs in both forms, under both names", () => {
  const environment = { object: { metadata: { name: "e" } }, outputs: { subnet: { value: ["a"], sensitive: true } } };
  const expected = { metadata: { name: "e" }, outputs: { subnet: ["a"], infrastructure: { subnet: ["a"] } } };
  expect(buildEnvironmentValues(buildStack({ environment }))).toEqual({
    nodeEnvironment: expected,
    networkEnvironment: expected,
  });
});

it("passes on the environment, except for what changes OpenTofu's commands or logs", () => {
  const kept = { HTTPS_PROXY: "a", AWS_ROLE_ARN: "b", TF_VAR_size: "c" };
  const dropped = { TF_CLI_ARGS_apply: "d", TF_LOG: "e", TF_LOG_PATH: "f", TF_WORKSPACE: "g", TF_DATA_DIR: "h" };
  expect(filterEnv({ ...kept, ...dropped })).toEqual(kept);
});

it.each<[NodeJS.ProcessEnv, NodeJS.ProcessEnv, boolean]>([
  [{ OS_REGION_NAME: "west" }, {}, true],
  [{}, { HCLOUD_TOKEN: "second" }, true],
  [{}, { API_PORT: "8006" }, true],
  [{ HOSTNAME: "another-pod", NODE_VERSION: "22" }, {}, false],
  [{ WEB_SERVICE_HOST: "10.0.0.1", WEB_PORT: "tcp://10.0.0.1:80", WEB_PORT_80_TCP_ADDR: "10.0.0.1" }, {}, false],
])("whether the credentials' digest changes with the variables %j and the Secret %j", (env, secret, isChanged) => {
  const first = { HCLOUD_TOKEN: "first" };
  const digest = computeCredentialsDigest("salt", env, { ...first, ...secret });
  expect(digest !== computeCredentialsDigest("salt", {}, first)).toBe(isChanged);
});
