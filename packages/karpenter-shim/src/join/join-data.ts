import { gzipSync } from "node:zlib";
import { getPoolCloudInit } from "@nodeyard/auto-nodes/pools";
import { type CloudConfig, mergeCloudConfigs, toYaml } from "@nodeyard/config/karpenter-shim";
import type { JoinData } from "@nodeyard/types";
import { buildAgentPlan } from "./agent.ts";
import { buildKubeadmPlan } from "./kubeadm.ts";
import { addNodeNameChoice } from "./node-name.ts";
import { JOIN_DIRECTORY, type JoinOptions } from "./plan.ts";
import { PER_BOOT_SCRIPT, renderFunctions, renderScript } from "./script.ts";
import { runIf } from "./shell.ts";
import { addSpotWatcher } from "./spot-watcher.ts";

const SCRIPT_FILE = `${JOIN_DIRECTORY}/join.sh`;
const FUNCTIONS_FILE = `${JOIN_DIRECTORY}/functions.sh`;
const RUNCMD_SEMAPHORE = "/var/lib/cloud/instance/sem/config_scripts_user";

/**
 * cloud-init records that it has run `runcmd` before it starts to, so after a reboot only a per-boot script can finish
 * the join. Without that record, `runcmd` is still to come, with the user's commands first.
 */
const RESUME_FILE = {
  path: PER_BOOT_SCRIPT,
  permissions: "0700",
  content: `#!/bin/sh\n${runIf(`[ -e ${RUNCMD_SEMAPHORE} ] && [ -e ${SCRIPT_FILE} ]`, [`sh ${SCRIPT_FILE}`])}\n`,
};

/** The same join as cloud-config and as a script. Only the first holds the user's cloud-init, which runs before the join. */
export function buildJoinData(join: JoinOptions, typeUserData: CloudConfig = {}): JoinData {
  const { method } = join.settings.join;
  const cloudInit = getPoolCloudInit(join.settings.join, join.pool);
  const methodPlan = method === "kubeadm" ? buildKubeadmPlan(join) : buildAgentPlan(method, join);
  const plan = addSpotWatcher(addNodeNameChoice(methodPlan, join), join);
  const files = [
    ...plan.files,
    // Compressed, to fit the 16 kB that clouds allow. What a user may want to read or search stays text.
    { path: FUNCTIONS_FILE, encoding: "gz+b64", content: gzipSync(renderFunctions(join, plan)).toString("base64") },
    { path: SCRIPT_FILE, content: renderScript(join, { ...plan, files: [] }, `. ${FUNCTIONS_FILE}`) },
    RESUME_FILE,
  ];
  const own = { write_files: files.map((file) => ({ permissions: "0600", ...file })), runcmd: [`sh ${SCRIPT_FILE}`] };
  const userdata = `#cloud-config\n${toYaml(mergeCloudConfigs([cloudInit, typeUserData, own]))}`;
  return { userdata, script: renderScript(join, plan) };
}
