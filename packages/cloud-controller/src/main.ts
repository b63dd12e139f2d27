import { configSchema } from "@nodeyard/config/cloud-controller";
import { runService } from "@nodeyard/service";
import { wireProxy } from "./proxy/agent.ts";
import { checkUninstall } from "./uninstall.ts";
import { wireController } from "./wiring.ts";

// One bundle is both the controller, and what runs beside NGINX on each proxy node.
const isProxy = process.argv[2] === "proxy";
if (isProxy) process.argv.splice(2, 1);

await runService({
  name: isProxy ? "cloud-proxy" : "cloud-controller",
  summary: isProxy
    ? "runs NGINX on the node that NODE_NAME names"
    : "serves LoadBalancer Services, and initialises nodes",
  schema: configSchema,
  beforeUninstall: checkUninstall,
  wire: isProxy ? wireProxy : wireController,
});
