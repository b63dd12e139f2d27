import type { KubeObject, ObjectRef, Resource } from "@nodeyard/types";
import { Connections, type Route } from "./connections.ts";
import type { IdentitySource } from "./credentials.ts";
import { isConflict, isNotFound } from "./errors.ts";
import type { Log } from "./log.ts";
import { buildCollectionRequest, getObjectPath, type Scope } from "./paths.ts";
import { type ApiRequest, type Fence, Transport } from "./transport.ts";
import { parseReply, watch, type WatchOptions } from "./watch.ts";

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

export interface ClientOptions {
  /** The user agent and the field manager. */
  name: string;
  log: Log;
  /** For the calls that set none. */
  timeoutMs?: number;
}

export type CallOptions = Pick<ApiRequest, "timeoutMs" | "signal">;
type GetOptions = CallOptions & Pick<ApiRequest, "accept">;
export type WriteOptions = GetOptions & { dryRun?: boolean; subresource?: string };
export type ListOptions = Scope & CallOptions & { pageSize?: number };

/** The reply then has only the object's metadata. */
export const METADATA_ONLY = { accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1" };

/** A JSON merge patch: null removes a key, and a list replaces the list. */
export type Patch<T> = T extends unknown[] ? T : T extends object ? { [Key in keyof T]?: Patch<T[Key]> | null } : T;

/** The Kubernetes API as plain JSON. Nothing is renamed or dropped, and a misspelt field is an error. */
export class Client {
  private constructor(
    private readonly transport: Transport,
    private readonly manager: string,
    private readonly fence?: Fence,
  ) {}

  /** Fails if the credentials cannot be read; sends nothing. */
  static async connect(source: IdentitySource, options: ClientOptions): Promise<Client> {
    const client = Client.open(source, options);
    await client.route();
    return client;
  }

  /** Reads the credentials at the first request. */
  static open(source: IdentitySource, { name, log, timeoutMs }: ClientOptions): Client {
    return new Client(new Transport(new Connections(source, log), name, timeoutMs), name);
  }

  /** A client on the same sockets whose writes stop when the fence expires. */
  withFence(fence: Fence): Client {
    return new Client(this.transport, this.manager, fence);
  }

  /** A client for another cluster, whose writes stop when this one's do. */
  shareFenceWith(other: Client): Client {
    return new Client(other.transport, other.manager, this.fence);
  }

  /**
   * A client on the same sockets that calls `check` with the route of each request and watch, and sends nothing if it throws.
   * A check before the call is not enough: the kubeconfig can change in between. `probe` is a client on the same route.
   */
  withRouteCheck(check: (route: Route, probe: Client, signal?: AbortSignal) => Promise<void> | void): Client {
    const { transport, manager, fence } = this;
    const checked = transport.via(async (signal) => {
      const route = await transport.connections.current(signal);
      const onRoute = transport.via(() => Promise.resolve(route));
      await check(route, new Client(onRoute, manager), signal);
      return route;
    });
    return new Client(checked, manager, fence);
  }

  /** The current address, credentials and sockets, for a request that is not a plain API call, such as an upgrade. */
  route(): Promise<Route> {
    return this.transport.connections.current();
  }

  close(): void {
    this.transport.connections.close();
  }

  /** For replies that are not JSON, such as logs. */
  text(request: ApiRequest): Promise<string> {
    return this.transport.send(request.method === "GET" ? request : { ...request, fence: this.fence });
  }

  async json<T>(request: ApiRequest): Promise<T> {
    return parseReply<T>(`${request.method} ${request.path}`, await this.text(request));
  }

  /** Undefined only when the API server says that the object does not exist. Any doubt is an error. */
  async get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, call?: GetOptions): Promise<T | undefined> {
    try {
      return await this.json<T>({ ...call, method: "GET", path: getObjectPath(resource, ref) });
    } catch (error) {
      if (isNotFound(error, ref.name)) return undefined;
      throw error;
    }
  }

  /** For an object that is large, such as a CRD. */
  getMetadata(resource: Resource<KubeObject>, ref: ObjectRef, call?: CallOptions): Promise<KubeObject | undefined> {
    return this.get(resource, ref, { ...call, ...METADATA_ONLY });
  }

  /** One consistent snapshot, a page at a time. Items get the kind that the server leaves out of lists. */
  async *listPages<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { timeoutMs, signal, pageSize = 500 } = options;
    const { path, query } = buildCollectionRequest(resource, options);
    const { apiVersion, kind } = resource;
    let next: string | undefined;
    do {
      const request = { path, query: { ...query, limit: pageSize, continue: next }, timeoutMs, signal };
      const { items, metadata } = await this.json<ListReply<T>>({ ...request, method: "GET" });
      yield { items: (items ?? []).map((item) => ({ apiVersion, kind, ...item })), ...metadata };
      next = metadata.continue;
    } while (next);
  }

  async list<T extends KubeObject>(resource: Resource<T>, options?: ListOptions): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.listPages(resource, options)) items.push(...page.items);
    return items;
  }

  /** The API server's clock, to the second, from its reply to a list of one object. Undefined if a proxy drops the date. */
  async fetchServerTime(
    resource: Resource<KubeObject>,
    options: Scope & CallOptions = {},
  ): Promise<number | undefined> {
    const { path, query } = buildCollectionRequest(resource, options);
    const { timeoutMs, signal } = options;
    let date = "";
    const onHeaders: ApiRequest["onHeaders"] = (headers) => (date = headers.date ?? "");
    await this.text({ method: "GET", path, query: { ...query, limit: 1 }, timeoutMs, signal, onHeaders });
    return Date.parse(date) || undefined;
  }

  watch<T extends KubeObject>(resource: Resource<T>, scope: Scope, options: WatchOptions<T>): Promise<void> {
    return watch(this.transport, buildCollectionRequest(resource, scope), options);
  }

  create<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, options?: WriteOptions): Promise<T> {
    const { path } = buildCollectionRequest(resource, object.metadata);
    return this.write({ method: "POST", path, body: withKind(resource, object) }, options);
  }

  /** Creates the object, or returns the one that already has its name. */
  async ensure<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, call?: CallOptions): Promise<T> {
    try {
      return await this.create(resource, object, call);
    } catch (error) {
      const existing = isConflict(error) ? await this.get(resource, object.metadata, call) : undefined;
      if (!existing) throw error;
      return existing;
    }
  }

  /** Replaces the object, provided that its resource version is still the current one. */
  update<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, options?: WriteOptions): Promise<T> {
    const path = getObjectPath(resource, object.metadata);
    return this.write({ method: "PUT", path, body: withKind(resource, object) }, options);
  }

  /** A patch that holds `metadata.resourceVersion` applies only to that version. */
  patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: NoInfer<Patch<T>>,
    options?: WriteOptions,
  ): Promise<T> {
    const contentType = "application/merge-patch+json";
    return this.write({ method: "PATCH", path: getObjectPath(resource, ref), body: patch, contentType }, options);
  }

  /** Server-side apply. It takes over the fields that it sets. */
  apply<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, options?: WriteOptions): Promise<T> {
    const request = { path: getObjectPath(resource, object.metadata), body: withKind(resource, object) };
    const contentType = "application/apply-patch+yaml";
    return this.write({ ...request, method: "PATCH", contentType, query: { force: true } }, options);
  }

  /** A UID in `ref` protects a newer object of the same name. An object that is already gone is not an error. */
  async delete(
    resource: Resource<KubeObject>,
    ref: ObjectRef & { uid?: string },
    options: CallOptions & { gracePeriodSeconds?: number; resourceVersion?: string } = {},
  ): Promise<void> {
    const { gracePeriodSeconds, resourceVersion, ...call } = options;
    const preconditions = { uid: ref.uid, resourceVersion };
    const body = { propagationPolicy: "Background", gracePeriodSeconds, preconditions };
    try {
      await this.text({ ...call, method: "DELETE", path: getObjectPath(resource, ref), body });
    } catch (error) {
      if (!isNotFound(error, ref.name)) throw error;
    }
  }

  private write<T>(request: ApiRequest, { dryRun, subresource, ...call }: WriteOptions = {}): Promise<T> {
    const query = { fieldManager: this.manager, fieldValidation: "Strict", dryRun: dryRun ? "All" : undefined };
    const path = subresource ? `${request.path}/${subresource}` : request.path;
    return this.json<T>({ ...request, ...call, path, query: { ...request.query, ...query } });
  }
}

interface ListReply<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

function withKind({ apiVersion, kind }: Resource<KubeObject>, object: KubeObject): KubeObject {
  return { ...object, apiVersion, kind };
}
