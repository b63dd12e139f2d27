import { pause, repeat } from "@nodeyard/kube";
import { createRandom, Lab, LoadGenerator, TestEnvironment } from "@nodeyard/lab";
import { findChild, median, readCpuSeconds, readPrivateMemoryMiB } from "./measure.ts";
import type { Figure } from "./runner.ts";

/** A heap takes about a quarter of an hour to reach its size. */
const MINUTES = Number(process.env.NODEYARD_SOAK_MINUTES ?? 36);
/** A busy tenant is taken to start or end a pod and a Service every ten seconds. This is ten times that. */
const CHANGE_MS = 1000;
/** And to replace a machine every hundred seconds. */
const MACHINE_MS = 10_000;
const SAMPLES = 120;

/** Under this load no node is idle for long enough to be given back. */
function replaceMachines(generator: LoadGenerator, signal: AbortSignal): Promise<void> {
  return repeat(signal, MACHINE_MS, () => generator.deleteNodeClaim());
}

export async function soak(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const { replicas, clusters } = await TestEnvironment.start(lab);
    const pids = new Map(replicas.map(({ release, process }) => [release, process.pid]));
    let machines = 0;
    lab.onPower = (_, isOn) => (machines += Number(isOn));
    const generators = [clusters.shared, clusters.one, clusters.two].map(
      (tenant, index) => new LoadGenerator(tenant, createRandom(index + 1)),
    );
    const stop = new AbortController();
    const generating = generators.map((generator) =>
      repeat(stop.signal, 0, () => Promise.all([generator.step(), pause(CHANGE_MS, stop.signal)])),
    );
    for (const generator of generators.slice(1)) generating.push(replaceMachines(generator, stop.signal));

    const intervalMs = (MINUTES * 60_000) / SAMPLES;
    await pause(intervalMs);
    pids.set("Karpenter/one", findChild(pids.get("karpenter-shim/one") ?? 0) ?? 0);
    const tracks = [...pids]
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([name, pid]) => ({ name, pid, cpu: readCpuSeconds(pid), sizes: [] as number[] }));
    for (let sample = 0; sample < SAMPLES; sample++) {
      await pause(intervalMs, lab.signal);
      lab.signal.throwIfAborted();
      for (const { pid, sizes } of tracks) sizes.push(readPrivateMemoryMiB(pid));
    }
    stop.abort();
    await Promise.all(generating);

    const quarter = (sizes: number[], index: number): number =>
      median(sizes.slice((index * SAMPLES) / 4, ((index + 1) * SAMPLES) / 4));
    return [
      {
        name: "soak: pods and Services started or ended",
        value: generators.reduce((sum, { changes }) => sum + changes, 0),
      },
      { name: "soak: machines built", value: machines },
      ...tracks.flatMap(({ name, pid, cpu, sizes }) => [
        {
          name: `soak: ${name}, memory in the last quarter over the second`,
          value: quarter(sizes, 3) / quarter(sizes, 1),
          atMost: 1.1,
        },
        { name: `soak: ${name}, private MiB`, value: quarter(sizes, 3) },
        { name: `soak: ${name}, millicores`, value: ((readCpuSeconds(pid) - cpu) * 1000) / (MINUTES * 60) },
      ]),
    ];
  } finally {
    await lab.close();
  }
}
