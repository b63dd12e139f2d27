import { setFlagsFromString } from "node:v8";
import { controlPlaneSidecarSchema, etcdSidecarSchema } from "@nodeyard/config/tenant-cluster";
import { runService } from "@nodeyard/service";
import { runBackupCommand } from "./backups/commands.ts";
import { checkUpgrade, wireControlPlane } from "./control-plane/wiring.ts";
import { wireEtcd } from "./etcd/wiring.ts";

// Nothing here runs long enough to gain from V8's optimizing compiler, which costs memory.
setFlagsFromString("--no-opt");

// One bundle is the sidecar of both pods, and the commands that are run in etcd's.
const [command] = process.argv.splice(2, 1);

if (command === "backup") process.exitCode = await runBackupCommand(process.argv.slice(2));
else if (command === "etcd") {
  await runService({
    name: "tenant-etcd",
    summary: "keeps an etcd member's certificate, size and backups",
    schema: etcdSidecarSchema,
    wire: wireEtcd,
  });
} else if (command === "control-plane") {
  await runService({
    name: "tenant-control-plane",
    summary: "keeps a control plane's certificates, and the objects that its machines need",
    schema: controlPlaneSidecarSchema,
    beforeUpgrade: checkUpgrade,
    wire: wireControlPlane,
  });
} else {
  process.stderr.write("tenant-cluster: the sidecar of charts/tenant-cluster. Write control-plane, etcd or backup.\n");
  process.exitCode = command === "--help" ? 0 : 2;
}
