import { type Client, Controller, Informer, type Log, type ReconcileResult, runTogether } from "@nodeyard/kube";
import { type ObjectRef, type Service, Services, toKey } from "@nodeyard/types";
import type { RealMachine } from "../machines/real/hypervisor.ts";
import { getBalancerAddress } from "../machines/real/network.ts";
import { until } from "../until.ts";

/**
 * A stand-in for a load balancer in the manner of MetalLB. One node answers for each Service's address in the machines'
 * network, and its kube-proxy does the rest.
 */
export class LoadBalancerStandIn {
  private readonly services: Informer<Service>;
  private readonly controller: Controller;
  private readonly held = new Set<string>();
  /** By the Service's key: the address that it is to have, and the one for which the node answers. */
  private readonly wanted = new Map<string, string>();
  private readonly announced = new Map<string, string>();
  private count = 0;

  constructor(
    private readonly client: Client,
    private readonly node: RealMachine,
    log: Log,
  ) {
    this.services = new Informer(client, Services, { log });
    const reconcile = (key: string): Promise<ReconcileResult> => this.reconcile(key);
    this.controller = new Controller({ name: "load-balancer", log, reconcile }).watch(this.services);
  }

  run(signal: AbortSignal): Promise<void> {
    return runTogether(signal, [(stop) => this.services.run(stop), (stop) => this.controller.run(stop)]);
  }

  /** The Service, which need not exist yet, has no address until `assign`. */
  hold(ref: Required<ObjectRef>): void {
    this.held.add(toKey(ref));
    this.controller.enqueue(toKey(ref));
  }

  /** Gives the Service a new address. The old one stops answering. */
  assign(ref: Required<ObjectRef>): Promise<string> {
    this.held.delete(toKey(ref));
    this.wanted.delete(toKey(ref));
    this.controller.enqueue(toKey(ref));
    return this.waitForAddress(ref);
  }

  waitForAddress(ref: Required<ObjectRef>): Promise<string> {
    const key = toKey(ref);
    return until(`the address of the Service ${key}`, () => {
      const address = this.wanted.get(key);
      return getAddress(this.services.get(key)) === address && address;
    });
  }

  private async reconcile(key: string): Promise<ReconcileResult> {
    const service = this.services.get(key);
    const isServed = service?.spec?.type === "LoadBalancer" && !service.spec.loadBalancerClass;
    if (!isServed || this.held.has(key)) this.wanted.delete(key);
    else if (!this.wanted.has(key)) this.wanted.set(key, getBalancerAddress(this.count++));
    const ip = this.wanted.get(key);
    await this.announce(key, ip);
    if (isServed && getAddress(service) !== ip) {
      const status = { loadBalancer: { ingress: ip ? [{ ip }] : [] } };
      await this.client.patch(Services, service.metadata, { status }, { subresource: "status" });
    }
    return undefined;
  }

  private async announce(key: string, address: string | undefined): Promise<void> {
    const old = this.announced.get(key);
    if (old === address) return;
    if (old) await this.node.exec("ip", "address", "delete", `${old}/32`, "dev", "lo");
    this.announced.delete(key);
    if (!address) return;
    await this.node.exec("ip", "address", "replace", `${address}/32`, "dev", "lo");
    this.announced.set(key, address);
  }
}

function getAddress(service: Service | undefined): string | undefined {
  return service?.status?.loadBalancer?.ingress?.[0]?.ip;
}
