import { expect, it } from "vitest";
import { parseTarget } from "./target.ts";

it.each([
  [["web-0"], "pod", "web-0"],
  [["node"], "pod", "node"],
  [["shop/web-0"], "pod", "shop/web-0"],
  [["pod/service/web-0"], "pod", "pod/service/web-0"],
  [["deployment", "web"], "pod", "deployment/web"],
  [["node/a"], "node", "a"],
  [["Node", "a"], "node", "a"],
  [["nodeclaim.karpenter.sh/a"], "nodeClaim", "a"],
  [["machineclaim.nodeyard.dev/a"], "claim", "a"],
  [["claim", "team/a"], "claim", "team/a"],
  [["svc/shop/web"], "service", "shop/web"],
])("%j is the %s %s", (operands, kind, text) => {
  expect(parseTarget(operands)).toEqual({ kind, text });
});

it.each(["", "node/", "/a", "node/a/b", "svc/a/b/c"])("refuses %j", (text) => {
  expect(() => parseTarget([text])).toThrow(/name/);
});
