import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { NodeLister } from "../../informers.ts";
import type { Measurements } from "../../instance-types/measurements.ts";
import type { InstanceTypeResolver } from "../../instance-types/resolver.ts";
import type { Machine, Step } from "./steps.ts";

interface Dependencies {
  nodes: NodeLister;
  resolver: Pick<InstanceTypeResolver, "findType">;
  measurements: Pick<Measurements, "record">;
}

/** Records what the node reports as allocatable, unless its type has changed since it was launched. */
export class MeasurementStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  async reconcile({ claim, pool }: Machine): Promise<void> {
    const { nodes, resolver, measurements } = this.deps;
    const type = resolver.findType(claim);
    const reported = nodes.byIndex("claim", claim.metadata.name)[0]?.status?.allocatable;
    const isCurrent =
      type?.shape === getAnnotation(claim, "shape") && type?.templateHash === getAnnotation(claim, "templateHash");
    if (pool && type && isCurrent && reported) await measurements.record(pool, type, reported);
  }
}
