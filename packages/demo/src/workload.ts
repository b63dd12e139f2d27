import type { Deployment, Pod } from "@nodeyard/types";

/**
 * One replica, labelled `app=<name>`. A bare pod would not do on a new node: a kubelet that has not yet seen the CNI's
 * NoExecute taint go rejects the pod, and nothing would replace it.
 */
export function buildDeployment({ metadata, spec }: Pod): Deployment {
  const labels = { app: metadata.name };
  const template = { metadata: { labels }, spec };
  return { metadata, spec: { replicas: 1, selector: { matchLabels: labels }, template } };
}
