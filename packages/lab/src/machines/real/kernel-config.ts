// kubeadm does not join without the kernel's config, and the kernels of Debian, Ubuntu and Fedora do not show it in /proc.
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";

/** The same path on the computer and in a machine. */
export const KERNEL_CONFIG = `boot/config-${release()}`;

export function hasKernelConfig(): boolean {
  return existsSync("/proc/config.gz") || existsSync(`/${KERNEL_CONFIG}`);
}

export function readKernelConfigFiles(): Record<string, string> {
  return existsSync(`/${KERNEL_CONFIG}`) ? { [KERNEL_CONFIG]: readFileSync(`/${KERNEL_CONFIG}`, "utf8") } : {};
}
