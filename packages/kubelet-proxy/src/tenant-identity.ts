import type { Client, Informer } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import { type ConfigMap, ConfigMaps } from "@nodeyard/types";

/** Where an API server publishes the CA of its clients. */
const AUTHENTICATION = { namespace: "kube-system", name: "extension-apiserver-authentication" };

/** Detects when the tenant is recreated or its CAs change. */
export class TenantIdentity {
  readonly authentication: Informer<ConfigMap>;
  private readonly tenant: Client;
  private last = { parts: [] as unknown[], generation: 0 };

  constructor(service: Service) {
    this.tenant = service.tenant;
    this.authentication = service.cache(service.tenant, ConfigMaps, {
      namespace: AUTHENTICATION.namespace,
      fieldSelector: `metadata.name=${AUTHENTICATION.name}`,
    });
  }

  get clientAuthorities(): string | undefined {
    return this.authentication.list()[0]?.data?.["client-ca-file"];
  }

  /** Certificates and reviews from the tenant are valid only while this number stays the same. */
  async getGeneration(): Promise<number> {
    const { tls } = await this.tenant.route();
    const parts = [tls.ca?.toString(), this.authentication.list()[0]?.metadata.uid, this.clientAuthorities];
    if (parts.some((part, index) => part !== this.last.parts[index]))
      this.last = { parts, generation: this.last.generation + 1 };
    return this.last.generation;
  }
}
