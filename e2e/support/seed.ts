import fc from "fast-check";

/** A fixed seed keeps runs repeatable. NODEYARD_SEED explores others. */
export const SEED = Number(process.env.NODEYARD_SEED ?? 20261225);

fc.configureGlobal({ seed: SEED, numRuns: 500 });
