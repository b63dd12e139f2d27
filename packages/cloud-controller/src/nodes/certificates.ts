import { Controller, Informer, runTogether } from "@nodeyard/kube";
import { CertificateSigningRequests, isDeleting, listNodeNames } from "@nodeyard/types";
import type { Context, Runnable } from "../context.ts";
import { NODE_PREFIX, validateServingRequest } from "./serving-request.ts";

/** Approves a kubelet's serving certificate when every name in it is its machine's. It denies none: another approver may know better. */
export function createCertificateApprover(context: Context): Runnable {
  const { tenant, claims, events, log, metrics } = context;
  const requests = new Informer(tenant, CertificateSigningRequests, {
    log,
    fieldSelector: "spec.signerName=kubernetes.io/kubelet-serving",
    indexes: { requester: ({ spec }) => [spec.username] },
  });
  const reconcile = async (name: string): Promise<void> => {
    const request = requests.get(name);
    const { username = "" } = request?.spec ?? {};
    const nodeName = username.startsWith(NODE_PREFIX) ? username.slice(NODE_PREFIX.length) : "";
    const [claim] = claims?.byIndex("nodeName", nodeName) ?? [];
    if (!request || request.status?.conditions?.length || !claim || isDeleting(claim)) return;
    const problem = await validateServingRequest(request, claim);
    if (problem)
      return events.record(CertificateSigningRequests, request, {
        type: "Warning",
        reason: "NotApproved",
        message: problem,
      });
    const conditions = [
      {
        type: "Approved",
        status: "True",
        reason: "NamesAreTheMachines",
        message: "Approved by nodeyard's cloud-controller.",
      },
    ];
    await tenant.update(
      CertificateSigningRequests,
      { ...request, status: { conditions } },
      { subresource: "approval" },
    );
  };
  const controller = new Controller({
    name: "certificates",
    log,
    metrics,
    reconcile,
  }).watch(requests);
  if (claims)
    controller.watch(claims, (claim) =>
      listNodeNames(claim)
        .flatMap((name) => requests.byIndex("requester", `${NODE_PREFIX}${name}`))
        .map((request) => request.metadata.name),
    );
  return { run: (signal) => runTogether(signal, [(stop) => requests.run(stop), (stop) => controller.run(stop)]) };
}
