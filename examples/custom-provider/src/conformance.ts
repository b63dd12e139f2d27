// It builds and destroys machines in the cloud at MY_CLOUD_API.
import { test } from "node:test";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import { MyCloud } from "./my-cloud.ts";

const nodeTypes = [{ name: "small", resources: { cpu: 2, memory: "2Gi" }, settings: { plan: "s-2" } }];
const custom = { kind: "my-cloud", settings: { api: process.env.MY_CLOUD_API }, nodeTypes };

const subject: Subject = {
  provider: { metadata: { name: "my-cloud" }, spec: { custom } },
  typeName: "small",
  open(calls = Infinity) {
    const send: typeof fetch = (...args) => (calls-- > 0 ? fetch(...args) : Promise.reject(new Error("outage")));
    return Promise.resolve(new MyCloud(send));
  },
  traces: async ({ location: { url = "" } }) => ((await fetch(url)).ok ? [url] : []),
  async remove({ location: { url = "" } }) {
    await fetch(url, { method: "DELETE" });
  },
};

for (const each of CONFORMANCE) await test(each.name, () => each.run(subject));
