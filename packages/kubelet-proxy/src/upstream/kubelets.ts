import { Agent, type RequestOptions } from "node:https";
import { pipeline, type Readable } from "node:stream";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { createGunzip } from "node:zlib";
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Client, getObjectPath } from "@nodeyard/kube";
import { getErrorMessage, Nodes } from "@nodeyard/types";
import type { HostNode } from "../host/nodes.ts";
import { HttpError } from "../http-error.ts";
import { sendRequest } from "./request.ts";

/** Node's codes for a server's certificate that fails verification. */
const UNVERIFIED = /^(CERT_|UNABLE_TO_(VERIFY|GET_ISSUER)|INVALID_(CA|PURPOSE))|SELF_SIGNED|ALTNAME/;

const FIX =
  "On the host, have the cluster's CA sign the kubelets' certificates (serverTLSBootstrap: true), or give their CA in " +
  "kubeletProxy.kubeletCA, or set kubeletProxy.upstream: APIServer.";

export class UnverifiedKubeletError extends HttpError {
  constructor(readonly details: { node: string; error: string }) {
    super(502, `kubelet-proxy cannot verify the certificate of this node's kubelet. ${FIX}`);
  }
}

/** Reads stats and metrics from the host's kubelets, with the proxy's own credentials and none of the caller's headers. */
export class Kubelets {
  private readonly agent = new Agent({ keepAlive: true, maxFreeSockets: 2, timeout: 80_000 });

  constructor(
    private readonly host: Client,
    private readonly settings: Pick<SharedNodesSettings["kubeletProxy"], "upstream" | "kubeletCA" | "verifyKubelets">,
  ) {}

  async read(node: HostNode, path: string, accept: string, signal: AbortSignal): Promise<Readable> {
    const { server, tls, headers: credentials, watches } = await this.host.route();
    const headers = { ...credentials, Accept: accept };
    const { address, port } = node;
    const isDirect = this.settings.upstream === "Kubelet";
    if (isDirect && !address) throw new Error("the host's Node has no address");

    const url = isDirect
      ? `https://${address?.includes(":") ? `[${address}]` : address}:${port}`
      : `${server}${getObjectPath(Nodes, node.metadata)}/proxy`;
    const connection = isDirect ? this.buildDirectOptions(node, tls.ca) : { agent: watches };
    const { response } = await sendRequest(url + path, { ...tls, headers, ...connection }, signal).catch(
      (error: unknown) => {
        if (!isDirect || !UNVERIFIED.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
        throw new UnverifiedKubeletError({ node: node.metadata.name, error: getErrorMessage(error) });
      },
    );
    if (response.statusCode !== 200) {
      response.resume();
      const resources = isDirect ? "nodes/stats and nodes/metrics" : "nodes/proxy";
      throw new Error(
        `HTTP ${response.statusCode}${response.statusCode === 403 ? `: grant the proxy get on ${resources}` : ""}`,
      );
    }
    // A failure destroys the last stream, where the reader sees it.
    return response.headers["content-encoding"] === "gzip"
      ? pipeline(response, createGunzip(), () => undefined)
      : response;
  }

  /** The kubeconfig's TLS verification settings are for the API server, and do not apply to a kubelet. */
  private buildDirectOptions({ metadata }: HostNode, hostCA: RequestOptions["ca"]): RequestOptions {
    return {
      agent: this.agent,
      servername: undefined,
      rejectUnauthorized: this.settings.verifyKubelets,
      // Always a list, because without one Node would trust every public CA.
      ca: [hostCA ?? [], this.settings.kubeletCA ?? []].flat(),
      // A kubelet's self-signed certificate contains only the node's name.
      checkServerIdentity: (address: string, certificate: PeerCertificate) =>
        checkServerIdentity(metadata.name, certificate) && checkServerIdentity(address, certificate),
    };
  }
}
