import { isDeepStrictEqual } from "node:util";
import { type KubeletSettings, resolveKubeletSettings } from "@nodeyard/auto-nodes/pools";
import { allocatableFields } from "@nodeyard/config/karpenter-shim";
import { type Client, type Log, pause, repeat } from "@nodeyard/kube";
import { ConfigMaps, getErrorMessage } from "@nodeyard/types";
import { parse } from "yaml";
import type { Settings } from "../settings.ts";

const POLL_MS = 30_000;
const KUBELET_CONFIG = { namespace: "kube-system", name: "kubelet-config" };

/**
 * The settings of the next kubelet, with those that kubeadm will download from the tenant. The tenant's values change only
 * what its own Karpenter expects of a node. The shim may get that ConfigMap, and not watch it.
 */
export class KubeletSettingsPoller {
  /** Replaced whole when it changes. */
  current: KubeletSettings;

  constructor(
    private readonly tenant: Client,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {
    this.current = resolveKubeletSettings(settings);
  }

  /** After a failure the last settings stay, and nodes' reports correct them. */
  async refresh(): Promise<void> {
    if (this.settings.join.method !== "kubeadm") return;
    try {
      const text = (await this.tenant.get(ConfigMaps, KUBELET_CONFIG))?.data?.kubelet ?? "";
      const fresh = resolveKubeletSettings(
        this.settings,
        allocatableFields.parse(parse(text, { logLevel: "error" }) ?? {}),
      );
      if (!isDeepStrictEqual(fresh, this.current)) this.current = fresh;
    } catch (error) {
      this.log.warn({ error: getErrorMessage(error) }, "cannot read the tenant's kubelet-config, retrying");
    }
  }

  /** Call `refresh` first: this begins with a wait. */
  async run(signal: AbortSignal): Promise<void> {
    await pause(POLL_MS, signal);
    await repeat(signal, POLL_MS, () => this.refresh());
  }
}
