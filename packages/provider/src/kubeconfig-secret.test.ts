import { ApiError, type Client } from "@nodeyard/kube";
import { expect, it } from "vitest";
import { fromKubeconfigSecret } from "./kubeconfig-secret.ts";

const TOKEN = "s3cret";
const read = (get: () => Promise<unknown>) =>
  fromKubeconfigSecret({ get } as unknown as Client, { namespace: "n", name: "s" })();
const withText = (text: string) => async () => ({ data: { kubeconfig: Buffer.from(text).toString("base64") } });

it.each<[string, () => Promise<unknown>, string]>([
  ["does not exist", async () => undefined, "CredentialsMissing"],
  ["may not be read", () => Promise.reject(new ApiError("GET", 403, {})), "CredentialsMissing"],
  ["its keys are [a, b]", async () => ({ data: { a: "", b: "" } }), "CredentialsInvalid"],
  ["is not valid YAML", withText(`users: [${TOKEN}`), "CredentialsInvalid"],
  ["runs a plugin", withText("users: [{name: a, user: {exec: {command: 'false'}}}]"), "CredentialsInvalid"],
  ["names a file", withText("users: [{name: a, user: {token-file: absent}}]"), "CredentialsInvalid"],
])("a kubeconfig Secret is refused: %s", async (text, get, reason) => {
  await expect(read(get)).rejects.toMatchObject({ reason, message: expect.stringContaining(text) });
  await expect(read(get)).rejects.not.toThrow(TOKEN);
});

it("an outage of the host cluster is no fault of the credentials", async () => {
  const outage = new ApiError("GET", 503, {});
  await expect(read(() => Promise.reject(outage))).rejects.toBe(outage);
});
