// The commands that a chart's hook Jobs run: `main.js upgrade-crds`, `before-upgrade` and `before-uninstall`.
import { installDefinition } from "@nodeyard/kube";
import { buildCustomResourceDefinition, type Definition } from "@nodeyard/types";
import type { Flags } from "./flags.ts";
import type { Clusters } from "./leadership.ts";

export interface HookContext extends Clusters {
  flags: Flags;
}

export interface ChartHooks<Config> {
  /** The host's CRDs that its chart ships. */
  definitions?: Definition[];
  /** Resolves with a message if what is stored cannot take this config: the cause, and the fix. */
  beforeUpgrade?: (install: HookContext, config: Config) => Promise<string | void>;
  /** Resolves with a message if an uninstall would orphan anything: what that is, and the fix. */
  beforeUninstall?: (install: HookContext, config: Config) => Promise<string | void>;
}

const HOOKS = ["upgrade-crds", "before-upgrade", "before-uninstall"] as const;
type Hook = (typeof HOOKS)[number];

export function isHook(word: string): word is Hook {
  return HOOKS.some((hook) => hook === word);
}

const UPGRADE_ADVICE = `Nothing was changed. After a refused rollback, Helm takes the release for busy: before an upgrade, run
\`helm rollback RELEASE REVISION\` with the revision that is deployed.`;

const UNINSTALL_ADVICE = `Nothing was removed. Helm now takes the release for half uninstalled: before an upgrade, run
\`helm rollback RELEASE REVISION\` with its current revision. To uninstall regardless, pass --no-hooks.`;

/** Resolves with the exit status. */
export async function runHook<Config>(
  hook: Hook,
  { definitions = [], beforeUpgrade, beforeUninstall }: ChartHooks<Config>,
  install: HookContext,
  readConfig: () => Config,
): Promise<number> {
  if (hook === "upgrade-crds") {
    for (const definition of definitions.map(buildCustomResourceDefinition)) {
      const outcome = await installDefinition(install.host, definition);
      process.stdout.write(
        `${definition.metadata.name}: ${outcome === "newer" ? "is newer, and stays" : "is up to date"}\n`,
      );
    }
    return 0;
  }
  const [check, advice] =
    hook === "before-upgrade" ? [beforeUpgrade, UPGRADE_ADVICE] : [beforeUninstall, UNINSTALL_ADVICE];
  const blockers = await check?.(install, readConfig());
  if (blockers) process.stderr.write(`${blockers}\n${advice}\n`);
  return blockers ? 1 : 0;
}
