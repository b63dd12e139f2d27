import { Client, fromKubeconfigFile } from "@nodeyard/kube";
import { Lab, type Tier } from "@nodeyard/lab";
import { afterAll, onTestFinished, TestRunner } from "vitest";

/** A lab for the whole file. Only suites about machines need real ones. */
export async function labForFile(tier: Tier = "simulated"): Promise<Lab> {
  // Vitest ignores an afterAll inside a test, so the lab would run beside all of the worker's later files.
  if (TestRunner.getCurrentTest()) throw new Error("Call labForFile outside any test, or use labForTest.");
  const lab = await Lab.start(tier);
  afterAll(() => lab.close());
  return lab;
}

export async function labForTest(tier: Tier = "simulated"): Promise<Lab> {
  const lab = await Lab.start(tier);
  onTestFinished(() => lab.close());
  return lab;
}

/** A client that closes with the test. Its name shows in the audit log. */
export async function createTestClient(lab: Lab, kubeconfig: string, name = "test"): Promise<Client> {
  const client = await Client.connect(fromKubeconfigFile(kubeconfig), { name, log: lab.log });
  onTestFinished(() => client.close());
  return client;
}

/** Runs a loop until the test ends, or until the result is called. */
export function runUntilTestEnds(loop: (signal: AbortSignal) => Promise<unknown>): () => Promise<void> {
  const stop = new AbortController();
  const running = loop(stop.signal);
  const end = async () => {
    stop.abort();
    await running;
  };
  onTestFinished(end);
  return end;
}

let count = 0;

export function createUniqueName(prefix: string): string {
  return `${prefix}-${++count}`;
}
