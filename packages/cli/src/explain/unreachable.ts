import { UsageError } from "@nodeyard/config";
import { ApiError, type Client } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";

const PROBE_TIMEOUT_MS = 3000;

/** A failed connection does not say which of the two clusters it was for, so the tenant is asked once more. */
export async function rethrowWithCluster(tenant: Client, error: unknown): Promise<never> {
  if (error instanceof ApiError || error instanceof UsageError) throw error;
  await tenant.text({ method: "GET", path: "/version", timeoutMs: PROBE_TIMEOUT_MS }).catch((failure: unknown) => {
    if (failure instanceof ApiError) return;
    throw new Error(
      `The tenant's API server cannot be reached (${getErrorMessage(error)}). Check that it runs, and --tenant-kubeconfig. \`nodeyard status\` shows whether its shim reaches it.`,
    );
  });
  throw error;
}
