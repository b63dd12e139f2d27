import { readFileSync } from "node:fs";
import { Secrets } from "@nodeyard/types";
import { describe, it } from "vitest";
import { buildFileModule } from "../support/tofu.ts";
import { deleteAndWait, POLL, type setUpTofuProvider } from "./setup.ts";

/** They run in modules.test.ts, whose last test looks for the secrets in every log, event and status. */
export function describeSensitiveValues({ host, offer, logs }: Awaited<ReturnType<typeof setUpTofuProvider>>) {
  describe.concurrent("var.vcluster", () => {
    // As vCluster's published modules do: some unwrap a property before for_each meets it, and some do not.
    const buildOptionalParts = (stage: string) => ({
      inline: `
locals {
  wanted = {
    ccm = try(tobool(var.vcluster.properties["vcluster.com/ccm-enabled"]), true)
    csi = nonsensitive(try(tobool(var.vcluster.properties["vcluster.com/csi-enabled"]), true))
    gpu = tobool(var.vcluster.properties["gpu"])
  }
}
${buildFileModule({ name: `"${stage}-\${each.key}"` }).replace("{", "{\n  for_each = { for part, isOn in local.wanted : part => true if isOn }")}`,
    });

    it("has properties that for_each can use, in every stage", async ({ expect }) => {
      const config = readFileSync(host.writeKubeconfig({ token: "s3cret-tenant-token" }), "utf8");
      await host.client.create(Secrets, { metadata: { namespace: "nodeyard", name: "parts" }, stringData: { config } });
      const [infrastructure, kubernetes, nodeTemplate] = ["net", "addons", "node"].map(buildOptionalParts);
      const cloud = await offer(
        {
          nodeTemplate,
          nodeEnvironmentTemplate: { infrastructure, kubernetes },
          tenantKubeconfigs: [{ claimNamespace: "claims", secretName: "parts" }],
        },
        { gpu: "true" },
      );
      await cloud.running();
      expect(cloud.files()).toEqual(["addons-csi", "addons-gpu", "net-csi", "net-gpu", "node-csi", "node-gpu"]);
    });

    it("has secrets that stay hidden when OpenTofu itself quotes them", async ({ expect }) => {
      // In two parts, because the module's text is in the NodeProvider.
      const infrastructure = {
        inline: 'output "key" {\n  value = format("s3%s-output", "cret")\n  sensitive = true\n}',
      };
      const inline = `
locals {
  join = var.vcluster.userData
  key  = var.vcluster.nodeEnvironment.outputs.key
}
resource "terraform_data" "keyed" {
  for_each = toset([local.key])
}
resource "terraform_data" "checked" {
  lifecycle {
    postcondition {
      condition     = terraform_data.keyed[local.key].id == ""
      error_message = "Got \${local.key}, \${upper(local.join)}, \${base64gzip(local.join)}, \${base64encode("#\${local.join}")}."
    }
  }
}`;
      const machine = await (
        await offer({ nodeTemplate: { inline }, nodeEnvironmentTemplate: { infrastructure } })
      ).claim();
      await expect.poll(machine.status, POLL).toMatchObject({
        reason: "ApplyFailed",
        message: expect.stringContaining("Got [redacted], [redacted], [redacted], [redacted]."),
      });
      expect(logs()).toContain(String.raw`terraform_data.keyed[\"[redacted]\"]: Creating`);
      await deleteAndWait(machine);
    });
  });
}
