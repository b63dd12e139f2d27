import { cp } from "node:fs/promises";
import { join } from "node:path";
import { readReleaseVersion } from "@nodeyard/config/release";
import { findBundle, resolveInRepository } from "../repository.ts";
import { getBridgePath } from "../tools/bridge.ts";
import { createPrivateBuildah, makeBaseImages } from "../tools/buildah.ts";
import { buildGoTool, ETCDUTL } from "../tools/go.ts";
import { ARCH } from "../tools/pins.ts";
import { run } from "../tools/run.ts";
import type { RegistryStandIn } from "./registry.ts";

/** A name that can never resolve, so that nothing is pulled from a stranger. */
export const LOCAL_REGISTRY = "nodeyard.invalid";

/** Builds nodeyard's images from the real Dockerfile and the bundles, on the lab's base images. */
export class ImageBuilder {
  private constructor(
    private readonly context: string,
    private readonly buildah: string,
    private readonly bases: Record<string, string>,
  ) {}

  static async create(directory: string, machineRoot: string): Promise<ImageBuilder> {
    const buildah = await createPrivateBuildah(directory);
    const bases = await makeBaseImages(buildah, join(machineRoot, "bin/busybox"));
    return new ImageBuilder(join(directory, "context"), buildah, bases);
  }

  /** As LOCAL_REGISTRY/SERVICE:VERSION. */
  async publish(services: string[], registry: RegistryStandIn): Promise<void> {
    await this.writeContext(services);
    const buildArgs = Object.entries(this.bases).map((pair) => `--build-arg=${pair.join("=")}`);
    for (const service of services) {
      const image = `${LOCAL_REGISTRY}/${service}:${readReleaseVersion()}`;
      const what = [`--target=${service}`, `--platform=linux/${ARCH}`, `--tag=${image}`];
      await run(this.buildah, ["build", ...what, ...buildArgs, this.context]);
      await registry.push(this.buildah, image);
    }
  }

  /** A copy, because an installed package may be read-only, and labs run side by side. */
  private async writeContext(services: string[]): Promise<void> {
    const { context } = this;
    for (const file of ["Dockerfile", "LICENSE", ...services.map((name) => `packages/${name}/package.json`)])
      await cp(resolveInRepository(file), join(context, file));
    for (const service of services)
      for (const suffix of ["", ".LEGAL.txt"])
        await cp(`${findBundle(service)}${suffix}`, join(context, "packages", service, `dist/main.js${suffix}`));
    const programs = { bridge: getBridgePath(), etcdutl: await buildGoTool(ETCDUTL) };
    for (const [name, path] of Object.entries(programs)) await cp(path, join(context, `dist/linux-${ARCH}`, name));
    await run("chmod", ["-R", "a+rX", context]);
  }
}
