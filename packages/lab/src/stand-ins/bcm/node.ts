// A node's power and its node-installer, as BCM's Administrator Manual describes them.
import { quoteShell } from "@nodeyard/types";
import type { Hypervisor, MachineSpec } from "../../machines/machine.ts";
import type { RealMachine } from "../../machines/real/hypervisor.ts";
import { buildDevice, type Entity } from "./entities.ts";

/** The lab has no NFS, so these are a tmpfs under the share's name. */
const FSTAB = ["/cm/shared", "/home"].map((path) => `master:${path} ${path} tmpfs _netdev 0 0\n`).join("");
const CMDAEMON = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n";

export class BcmNode {
  device: Entity;
  /** Also while it is off. */
  machine?: RealMachine;
  isOn = false;
  /** The install mode of each boot, or `disk` for one without the node-installer. */
  readonly boots: string[] = [];
  bootsFromDisk = false;
  /** Commands that run on each new copy of the software image. */
  image = "";
  private turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly hypervisor: Hypervisor,
    private readonly spec: Pick<MachineSpec, "name" | "resources"> & { authorizedKey: string },
    private readonly category: Entity,
  ) {
    this.device = buildDevice(spec.name, "0.0.0.0", category);
  }

  /** As a BMC does, it ignores a request for the state that it is in. */
  setPower(isOn: boolean): Promise<void> {
    const change = async (): Promise<void> => {
      if (isOn === this.isOn) return;
      this.isOn = isOn;
      await (isOn ? this.boot() : this.machine?.powerOff());
    };
    return (this.turn = this.turn.then(change));
  }

  private async boot(): Promise<void> {
    const { device, category, machine: previous } = this;
    const modes = [device.nextBootInstallMode, device.installMode, category.installMode] as string[];
    const mode = this.bootsFromDisk ? "disk" : (modes.find(Boolean) ?? "AUTO");
    this.boots.push(mode);
    if (mode === "FULL" && (device.dataNode || category.dataNode)) {
      // It waits for a confirmation that nobody gives.
      await previous?.destroy();
      this.machine = undefined;
      return;
    }
    // AUTO removes extra files, and so comes to the same as FULL.
    const keepsDisk = ["NOSYNC", "SKIP", "disk"].includes(mode);
    this.machine = (await this.hypervisor.boot({
      ...this.spec,
      userdata: "",
      address: previous?.address,
      disksOf: keepsDisk ? previous?.directory : undefined,
      beforeInit: mode === "disk" ? undefined : this.renderInstaller(keepsDisk),
    })) as RealMachine;
    await previous?.destroy();
    const nic = (this.device.interfaces as Entity[]).find(({ uuid }) => uuid === device.provisioningInterface);
    if (nic) nic.ip = this.machine.address;
    if (mode !== "disk") this.device.nextBootInstallMode = "";
  }

  private renderInstaller(keepsDisk: boolean): string {
    const write = (path: string, text: string): string =>
      `mkdir -p "$(dirname ${path})" && printf %s ${quoteShell(text)} >${path}`;
    const copyImage = [
      write("/etc/cloud/cloud-init.disabled", ""),
      write("/root/.ssh/authorized_keys", this.spec.authorizedKey),
      "rm -f /etc/ssh/ssh_host_* && ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key",
      write("/lib/systemd/system/cmd.service", CMDAEMON),
      "ln -s /lib/systemd/system/cmd.service /etc/systemd/system/multi-user.target.wants/",
      this.image,
    ];
    const scripts = [this.category.finalize, this.device.finalize].filter(Boolean) as string[];
    return [
      ...(keepsDisk ? [] : copyImage),
      ...["cmd/etc/cert.key", "cmd/etc/cert.pem", "openldap/etc/certs/ldap.key"].map((name) =>
        write(`/cm/local/apps/${name}`, "node credentials"),
      ),
      write("/etc/fstab", FSTAB),
      "ln -s / /localdisk",
      ...scripts.map((script) => `${write("/finalize", script)} && chmod +x /finalize && /finalize`),
      "rm -f /localdisk /finalize",
    ].join("\n");
  }
}
