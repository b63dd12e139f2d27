import type { SharedNodes } from "@nodeyard/config/shared-nodes";
import type { Log } from "@nodeyard/kube";
import type { Clusters } from "@nodeyard/service";
import { getKubeletHostname } from "@nodeyard/shared-nodes";
import { getErrorMessage, type Node, Nodes, toKey } from "@nodeyard/types";
import { isSameStatus, newNode, patchFor } from "./changes.ts";
import type { Action } from "./decision.ts";
import type { KubeletServices } from "./kubelet-services.ts";
import { OwnWrites } from "./own-writes.ts";
import { isOwned, recordOn } from "./ownership.ts";
import { fakePicture } from "./picture/fake.ts";
import { isLost, markAsLost, readPicture } from "./picture/lost.ts";
import { type Picture, withEndpoint, withReadinessTaint } from "./picture/picture.ts";
import { type RealPainter, realPainter } from "./picture/real.ts";
import { ServerVersion } from "./server-version.ts";
import type { Usage } from "./usage.ts";

export interface NodeWriterOptions extends Clusters {
  settings: SharedNodes;
  usage: Usage;
  services?: KubeletServices;
  log: Log;
}

type Form = Exclude<Action, "withdraw" | "ignore">;

interface NodePair {
  shown?: Node;
  host?: Node;
}

/** Carries out what was decided for a node. */
export class NodeWriter {
  readonly writes = new OwnWrites();
  private readonly paintReal: RealPainter;
  private readonly tenantVersion: ServerVersion;

  constructor(private readonly options: NodeWriterOptions) {
    this.paintReal = realPainter(options.settings);
    this.tenantVersion = new ServerVersion(options.tenant);
  }

  /** Resolves with false if the node still lacks its Service. */
  async show(name: string, form: Form, { shown, host }: NodePair): Promise<boolean> {
    const { settings, services, log } = this.options;
    const { enabled, domain, port } = settings.kubeletProxy;
    let isComplete = true;
    // A name that only the tenant vouches for must not cost the host a Service.
    const hasKubelet = form !== "blank" && form !== "lost";
    // vCluster binds no pod until its node is there, so a node does not wait for a Service that cannot be made.
    const ip = await (hasKubelet ? services?.addressOf(name) : services?.remove(name))?.catch((error: unknown) => {
      log.warn({ node: name, error: getErrorMessage(error) }, "cannot update the node's Service");
      isComplete = false;
    });
    const picture = withReadinessTaint(await this.buildPicture(name, form, { shown, host }), settings.tolerations);
    const endpoint = { hostname: getKubeletHostname(name, domain), ip: ip ?? undefined, port };
    if (enabled) picture.status = withEndpoint(picture.status, endpoint);

    await this.write(name, shown, { ...picture, tenant: toKey(settings.tenant) });
    if (!shown || !isOwned(shown)) log.info({ node: name }, shown ? "node adopted" : "node shown");
    if (form === "lost" && !isLost(shown)) log.info({ node: name }, "node lost");
    return isComplete;
  }

  async withdraw(shown: Node | undefined): Promise<void> {
    if (!shown) return;
    const { metadata } = shown;
    await this.options.tenant.delete(Nodes, metadata, { resourceVersion: metadata.resourceVersion });
    this.options.log.info({ node: metadata.name }, "node withdrawn");
  }

  private async write(name: string, shown: Node | undefined, picture: Picture): Promise<void> {
    const { tenant } = this.options;
    let node = shown ?? this.writes.note(await tenant.create(Nodes, newNode(name, picture)));
    // The label comes first, so that vCluster stops writing to a Node that is being adopted.
    const patch = patchFor(node, picture);
    // Tracking who owns each field is much of the API server's work on a Node. A new one has no other owner to forget.
    if (patch?.metadata && !shown) patch.metadata.managedFields = [{}];
    if (patch) node = this.writes.note(await tenant.patch(Nodes, { name }, patch));
    if (!isSameStatus(node.status, picture.status)) {
      this.writes.note(await tenant.update(Nodes, { ...node, status: picture.status }, { subresource: "status" }));
    }
  }

  private async buildPicture(name: string, form: Form, { shown, host }: NodePair): Promise<Picture> {
    const now = new Date();
    if (form === "real" && host) return this.paintReal(host, this.options.usage.takenByOthers(name));
    if (form === "lost" && shown && isOwned(shown)) return markAsLost(readPicture(shown), now);
    const fake = fakePicture({
      name,
      shown,
      host: form === "fake" || form === "outside" ? host : undefined,
      wasOnHost: !!shown && recordOn(shown).wasOnHost,
      version: await this.tenantVersion.get(),
      now,
    });
    return form === "lost" ? markAsLost(fake, now) : { ...fake, isCordoned: form === "outside" };
  }
}
