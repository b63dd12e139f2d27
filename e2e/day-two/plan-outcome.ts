// Compares a plan with what has happened in the lab.
import { groupBy, MachineClasses } from "@nodeyard/types";
import { expect } from "vitest";
import type { Plan } from "../../packages/cli/src/plan/plan.ts";
import { SLOWLY } from "../support/auto-nodes.ts";
import type { PlanLab } from "./plan-setup.ts";

export const listPools = ({ tenants }: Plan) => tenants.flatMap(({ pools }) => pools);
export const getPool = (planned: Plan, name: string) => listPools(planned).find((pool) => pool.name === name)!;
export const listReasons = (notes: { reason: string }[]) => notes.map(({ reason }) => reason);

/** By pool, each action but `keep`, with its reason. */
export function summarize(planned: Plan) {
  const rows = listPools(planned).flatMap(({ name, machines, additions }) => [
    ...machines.filter(({ action }) => action !== "keep").map(({ action, reason }) => [name, `${action} ${reason}`]),
    ...additions.map(({ count, type }) => [name, `add ${count} ${type}`]),
  ]);
  return Object.fromEntries(
    [...groupBy(rows, ([name]) => name)].map(([name, own]) => [name, [...new Set(own.map(([, text]) => text))].join()]),
  );
}

export function createExpectations({ env, plan, listMachines }: PlanLab) {
  async function expectOutcome(planned: Plan) {
    const pools = listPools(planned);
    const drifted = pools.flatMap(({ machines }) => machines).filter(({ action }) => action === "replace");
    const observe = async () => {
      const [machines, classes] = await Promise.all([listMachines(), env.tenant.client.list(MachineClasses)]);
      return {
        refusals: classes.flatMap(({ status }) => (status?.reason === "InvalidPool" ? status.message : [])),
        drift: Object.fromEntries(machines.flatMap(({ name, drift }) => (drift ? [[name, drift]] : []))),
        counts: pools.map(({ name }) => [name, machines.filter(({ pool }) => pool === name).length]),
        isSettled: machines.every(({ isSettled }) => isSettled),
      };
    };
    // A Karpenter that has just started may count a static pool before its cache is full, and again a minute later.
    await expect.poll(observe, SLOWLY).toEqual({
      refusals: [],
      drift: Object.fromEntries(drifted.map(({ name, reason }) => [name, reason])),
      counts: pools.map(({ name, counts }) => [name, counts.after]),
      isSettled: true,
    });
  }

  /** Once a change is in place and reported, the same files must find nothing new. */
  async function expectApplied(files: string[]) {
    const listNews = async () =>
      listPools(await plan(files)).flatMap(({ machines, additions }) => [
        ...machines.filter(
          ({ action, reason, currentDrift }) => reason !== currentDrift || (reason && action !== "replace"),
        ),
        ...additions,
      ]);
    await expect.poll(listNews, { interval: 500 }).toEqual([]);
  }

  return { expectOutcome, expectApplied };
}
