import { type Client, Informer, type Log, repeat, runTogether } from "@nodeyard/kube";
import { type Lease, Leases } from "@nodeyard/types";
import { PROXY_LABEL, PROXY_LEASE_SECONDS, ProxyAnnotation } from "./plan.ts";

export interface ProxyReport {
  serving: Set<string>;
  busy: Set<string>;
}

/** The reports of the live proxies. Their clocks are never read: a Lease is alive while it keeps changing. */
export class ProxyReports {
  readonly leases: Informer<Lease>;
  private readonly seenAt = new Map<string, number>();
  private last = "";

  constructor(client: Client, { namespace, tenantName, log }: { namespace: string; tenantName: string; log: Log }) {
    this.leases = new Informer(client, Leases, { namespace, log, labelSelector: `${PROXY_LABEL}=${tenantName}` });
  }

  /** By node. */
  current(): Map<string, ProxyReport> {
    const readSockets = ({ metadata }: Lease, key: string): Set<string> =>
      new Set(metadata.annotations?.[key]?.split(" "));
    const readReport = (lease: Lease): ProxyReport => ({
      serving: readSockets(lease, ProxyAnnotation.serving),
      busy: readSockets(lease, ProxyAnnotation.busy),
    });
    return new Map(this.listLiveLeases().map((lease) => [lease.spec?.holderIdentity ?? "", readReport(lease)]));
  }

  run(onChange: () => void, signal: AbortSignal): Promise<void> {
    const compare = (): void => {
      const now = JSON.stringify(this.listLiveLeases().map(({ metadata }) => [metadata.name, metadata.annotations]));
      if (now !== this.last) onChange();
      this.last = now;
    };
    this.leases.onChange(({ before, after }) => {
      const name = (after ?? before)?.metadata.name ?? "";
      if (after) this.seenAt.set(name, performance.now());
      else this.seenAt.delete(name);
      compare();
    });
    const checkExpiry = (): void => {
      // While the API server is unreachable, no proxy can renew, although all may still be serving.
      if (!this.leases.isCurrent)
        for (const { metadata } of this.listLiveLeases()) this.seenAt.set(metadata.name, performance.now());
      compare();
    };
    return runTogether(signal, [(stop) => this.leases.run(stop), (stop) => repeat(stop, 1000, checkExpiry)]);
  }

  private listLiveLeases(): Lease[] {
    const isFresh = (name: string): boolean =>
      performance.now() - (this.seenAt.get(name) ?? Infinity) < PROXY_LEASE_SECONDS * 1000;
    return this.leases.list().filter(({ metadata, spec }) => spec?.holderIdentity && isFresh(metadata.name));
  }
}
