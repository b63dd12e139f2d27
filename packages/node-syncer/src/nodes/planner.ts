import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { isVisible } from "@nodeyard/shared-nodes";
import { type Action, decideAction, type NodeState } from "./decision.ts";

export interface Plan {
  /** `wait` writes nothing. */
  action: Action | "wait";
  /** Zero if no grace period is running. */
  requeueAfterMs: number;
}

/** When a node's grace periods end. Each is Infinity while the node has such pods. */
interface History {
  hostPodsUntil: number;
  anyPodsUntil: number;
  /** Whether this process has seen the host make the node visible. The tenant can forge a Node, but not this. */
  wasVisible: boolean;
}

const FOLLOWS_HOST: Action[] = ["real", "fake"];

/** Adds the grace period to the decision. */
export class Planner {
  private readonly histories = new Map<string, History>();

  constructor(private readonly settings: Pick<SharedNodesSettings, "mode" | "gracePeriodMs">) {}

  plan(name: string, state: NodeState, now: number): Plan {
    const { mode, gracePeriodMs } = this.settings;
    // A new leader does not know when the last pod left, so it waits a whole period.
    const history = this.histories.get(name) ?? { hostPodsUntil: 0, anyPodsUntil: Infinity, wasVisible: false };
    const update = (until: number, hasPods: boolean): number =>
      hasPods ? Infinity : Math.min(until, now + gracePeriodMs);
    history.hostPodsUntil = update(history.hostPodsUntil, state.hasHostPods);
    history.anyPodsUntil = update(history.anyPodsUntil, state.hasHostPods || state.hasTenantPods);

    // Only a node that a new pod would bring back gets a grace period. If the tenant may have forged the Node, how
    // long it stays must not reveal whether the host has it.
    const hasGracePeriod = history.wasVisible
      ? FOLLOWS_HOST.includes(decideAction(mode, { ...state, hasHostPods: true }))
      : mode !== "all" && isVisible(mode, { isUsed: true, matchesSelector: false });
    const isInGracePeriod = hasGracePeriod && state.owner === "nodeyard" && now < history.hostPodsUntil;
    const action = decideAction(mode, { ...state, hasHostPods: state.hasHostPods || isInGracePeriod });
    history.wasVisible ||= FOLLOWS_HOST.includes(action) || action === "cordoned-fake";
    if (action === "ignore") this.histories.delete(name);
    else this.histories.set(name, history);

    if (action === "delete" && hasGracePeriod && now < history.anyPodsUntil)
      return { action: "wait", requeueAfterMs: history.anyPodsUntil - now };
    return { action, requeueAfterMs: isInGracePeriod && !state.hasHostPods ? history.hostPodsUntil - now : 0 };
  }
}
