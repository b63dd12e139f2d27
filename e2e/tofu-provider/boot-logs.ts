import { describe, it } from "vitest";
import { nodeyardJson } from "../support/cli.ts";
import { deleteAndWait, POLL, type setUpTofuProvider } from "./setup.ts";

/** They run in runs.test.ts. */
export function describeBootLogs({
  host,
  offer,
}: Pick<Awaited<ReturnType<typeof setUpTofuProvider>>, "host" | "offer">) {
  const readLog = (name: string) => nodeyardJson(["logs", name, "--kubeconfig", host.kubeconfig]);

  describe.concurrent("nodeyard logs", () => {
    it("shows what a failed apply has printed, without what is secret or sensitive", async ({ expect }) => {
      const inline = `
resource "terraform_data" "sensitive" {
  provisioner "local-exec" {
    command     = "echo $KEY"
    environment = { KEY = sensitive(format("s3%s-value", "cret")) }
  }
}
resource "terraform_data" "machine" {
  depends_on = [terraform_data.sensitive]
  provisioner "local-exec" {
    command     = "echo \\"$JOIN\\"; echo no image named $((6 * 7)); exit 1"
    environment = { JOIN = nonsensitive(var.vcluster.userData) }
  }
}`;
      const machine = await (await offer({ nodeTemplate: { inline } })).claim();
      await expect.poll(machine.status, POLL).toMatchObject({ reason: "ApplyFailed" });
      await deleteAndWait(machine);
      const log = await readLog(machine.name);
      expect(log).toMatchObject({ machine: "gone", source: "OpenTofu's apply", failure: { reason: "ApplyFailed" } });
      expect(log.output).toMatch(/machine: Creating[^]*\[redacted\]\nno image named 42\n[^]*provisioner error/);
      expect(JSON.stringify(log)).not.toContain("s3cret");
    });

    it("shows a module's output boot_log", async ({ expect }) => {
      const inline = 'output "boot_log" { value = "nodeyard: failed at join: ClockWrong: it is an hour behind" }';
      const machine = await (await offer({ nodeTemplate: { inline } })).running();
      await deleteAndWait(machine);
      expect(await readLog(machine.name)).toMatchObject({ joinFailure: { step: "join", reason: "ClockWrong" } });
    });
  });
}
