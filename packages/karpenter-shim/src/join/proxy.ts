// join.proxy, for the script's downloads and the runtime's image pulls.
import { getContainerRuntime, getRuntimeUnit } from "@nodeyard/config/karpenter-shim";
import { quoteShell } from "@nodeyard/types";
import type { JoinOptions } from "./plan.ts";
import { writeFile } from "./shell.ts";

/** A runtime reads the proxy only when it starts, and no other step restarts one that the join does not configure. */
export function restartOtherRuntime({ settings }: JoinOptions): string[] {
  const isNeeded = settings.join.proxy && getContainerRuntime(settings) === "other";
  return isNeeded ? [`systemctl try-restart ${getRuntimeUnit(settings)} || true`] : [];
}

export function getProxyDropInPath(unit: string): string {
  return `/etc/systemd/system/${unit}.service.d/proxy.conf`;
}

/** Commands that export the proxy, and give it to the units that pull images. */
export function configureProxy({ settings, endpoint }: Pick<JoinOptions, "settings" | "endpoint">): string[] {
  const { proxy } = settings.join;
  if (!proxy) return [];
  const apiHost = endpoint.replace(/:\d+$/, "").replace(/[[\]]/g, "");
  const direct = ["localhost", "127.0.0.1", apiHost, ...proxy.noProxy].join();
  const values = Object.entries({ http_proxy: proxy.http, https_proxy: proxy.https ?? proxy.http, no_proxy: direct });
  // curl reads only the lower-case names, and some programs only the others.
  const variables = values.flatMap(([name, value]) =>
    value ? [`${name}=${value}`, `${name.toUpperCase()}=${value}`] : [],
  );
  const environment = variables.map((variable) => `Environment="${variable.replaceAll("%", "%%")}"\n`);
  const content = `[Service]\n${environment.join("")}`;
  const units = new Set([
    getRuntimeUnit(settings),
    settings.join.method !== "kubeadm" && `${settings.join.method}-agent`,
  ]);
  return [
    `export ${variables.map(quoteShell).join(" ")}`,
    ...[...units].flatMap((unit) => (unit ? writeFile({ path: getProxyDropInPath(unit), content }) : [])),
  ];
}
