import type { Config } from "@nodeyard/config/tofu-provider";
import type { Client, Informer, KeyedLock, Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { GROUP, type NodeEnvironment, type NodeProvider, type Secret } from "@nodeyard/types";
import type { Launcher } from "./launchers/launcher.ts";
import type { Modules } from "./modules/modules.ts";
import type { Stacks } from "./stacks/stacks.ts";

/** On a NodeEnvironment: the namespace of the install that holds its state. */
export const INSTALL_LABEL = `${GROUP}/install`;

/** What the parts of a leading provider share. */
export interface Context {
  host: Client;
  namespace: string;
  config: Config;
  stacks: Stacks;
  modules: Modules;
  launcher: Launcher;
  records: Informer<Secret, "environment">;
  environments: Informer<NodeEnvironment>;
  providers: Informer<NodeProvider>;
  /** By environment: no machine is bound to one while its deletion is being decided. */
  locks: KeyedLock;
  log: Log;
  metrics: Metrics;
}
