import { Namespaces } from "@nodeyard/types";
import type { Desired } from "../desired.ts";
import type { Endpoint, TenantSettings } from "../settings.ts";
import { buildCoreDns } from "./core-dns.ts";
import { buildFlannel } from "./flannel.ts";
import { buildKonnectivityAgent } from "./konnectivity-agent.ts";
import { buildKubeProxy } from "./kube-proxy.ts";
import { buildLocalPath } from "./local-path.ts";

/** An add-on that is switched off is built from these, only for the names of its objects. */
const NO_OPTIONS = {
  image: "",
  initImage: "",
  helperImage: "",
  corefile: "",
  extraArgs: [],
  config: {},
  resources: {},
};
const NO_ENDPOINT: Endpoint = { host: "", port: 0, addresses: [] };

/** An add-on that waits for the endpoints is in neither list. */
export function planAddOns(settings: TenantSettings): { wanted: Desired[]; unwanted: Desired[] } {
  const { coreDns, kubeProxy, flannel, localPath } = settings.addOns;
  const { apiServer = NO_ENDPOINT, tunnel = NO_ENDPOINT } = settings.endpoints ?? {};
  const waits = !settings.endpoints;
  const addOns = [
    { isOn: !!kubeProxy, waits, objects: buildKubeProxy(settings, kubeProxy ?? NO_OPTIONS, apiServer) },
    { isOn: !!flannel, waits, objects: buildFlannel(settings, flannel ?? NO_OPTIONS, apiServer) },
    { isOn: true, waits, objects: buildKonnectivityAgent(settings, tunnel) },
    { isOn: !!coreDns, waits: false, objects: buildCoreDns(settings, coreDns ?? NO_OPTIONS) },
    { isOn: !!localPath, waits: false, objects: buildLocalPath(localPath ?? NO_OPTIONS) },
  ];
  return {
    wanted: addOns.flatMap((addOn) => (addOn.isOn && !addOn.waits ? addOn.objects : [])),
    // A namespace stays, because it may hold others' objects of any kind.
    unwanted: addOns
      .flatMap(({ isOn, objects }) => (isOn ? [] : objects))
      .filter(({ resource }) => resource !== Namespaces),
  };
}
