import { expect, it } from "vitest";
import { renderCgroupsScript, renderConnectScript } from "./boot-scripts.ts";

it("quotes the paths that need it", () => {
  expect(renderCgroupsScript(["/cgroup/a", "/cgroup/b $c"], "/it's/boot.sh").split("\n")).toEqual([
    "echo $$ >/cgroup/a/cgroup.procs",
    "echo $$ >'/cgroup/b $c/cgroup.procs'",
    String.raw`exec unshare --cgroup sh -eu '/it'\''s/boot.sh'`,
  ]);
});

it("connects a machine to the bridge in the supervisor's network", () => {
  const plan = { name: "a", directory: "/lab", machineRoot: "", programs: {}, removed: [] };
  const script = renderConnectScript({ ...plan, address: "10.77.1.1", port: "machine0", supervisorPid: 42 });
  expect(script.split("\n").slice(0, 3)).toEqual([
    "ip link add eth0 address 02:6e:0a:4d:01:01 type veth peer name machine0 netns 42",
    "nsenter --target 42 --net ip link set machine0 master lab0 up",
    "ip address add 10.77.1.1/16 dev eth0",
  ]);
});
