import { formatObjectId } from "./addons.ts";
import type { Finding } from "./finding.ts";
import { groupSorted, type ServerManifest } from "./snapshot.ts";

/** A server writes their files when it starts, so a source folder or a new server has none of them. */
const PACKAGED_CHARTS = new Set(
  `rke2-calico rke2-calico-crd rke2-canal rke2-cilium rke2-coredns rke2-flannel rke2-ingress-nginx rke2-metrics-server
  rke2-multus rke2-ovirt-csi-driver rke2-runtimeclasses rke2-security-responder rke2-snapshot-controller
  rke2-snapshot-controller-crd rke2-snapshot-validation-webhook rke2-traefik rke2-traefik-crd
  harvester-cloud-provider harvester-csi-driver rancher-vsphere-cpi rancher-vsphere-csi
  traefik traefik-crd gateway-api-crd`
    .split(/\s+/)
    .map((name) =>
      formatObjectId({
        apiVersion: "helm.cattle.io/v1",
        kind: "HelmChart",
        metadata: { name, namespace: "kube-system" },
      }),
    ),
);

/** `otherCharts` are the IDs of HelmCharts that the cluster has from elsewhere. */
export function checkChartConfigs(manifests: ServerManifest[], otherCharts: string[]): Finding[] {
  const objects = manifests.flatMap(({ path, objects: own }) => own.map((object) => ({ path, object })));
  const configs = objects.filter(({ object }) => object.kind === "HelmChartConfig");
  return groupSorted(configs, ({ object }) => formatObjectId(object)).flatMap(([subject, [first]]): Finding | [] => {
    if (!first) return [];
    const chartId = formatObjectId({ ...first.object, kind: "HelmChart" });
    const chart = objects.find(({ object }) => formatObjectId(object) === chartId)?.object;
    const isPackaged = PACKAGED_CHARTS.has(chartId);
    if (!chart && !isPackaged && !otherCharts.includes(chartId)) {
      return {
        kind: "ConfigWithoutChart",
        subject,
        message: `in ${first.path} matches no HelmChart, and does nothing. Give it its chart's name and namespace.`,
      };
    }
    const policy = chart?.spec?.failurePolicy;
    // A packaged chart's retry is not the user's choice, and RKE2's own examples of configs leave it out.
    const isChosen = policy === "abort" || (policy === "retry" && !isPackaged);
    if (!isChosen || first.object.spec?.failurePolicy) return [];
    return {
      kind: "UnsafeConfig",
      subject,
      message: `in ${first.path} sets no failurePolicy, and its default overrides the chart's ${policy}. Set it to ${policy} too.`,
    };
  });
}
