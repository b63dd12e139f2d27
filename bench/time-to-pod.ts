// From a pending pod to a running one, on real lab machines, against a `kubeadm join` of the same image.
import { Lab } from "@nodeyard/lab";
import { median, medianRatio } from "./measure.ts";
import { type Point, PodStarts } from "./pod-starts.ts";
import type { Figure } from "./runner.ts";

const ROUNDS = 7;
const SPARE_ROUNDS = 12;
/** Karpenter's default. One pod's batch ends when it has been idle for so long. */
const BATCH_WINDOW_SECONDS = 1;
const BASELINE_POINTS: Point[] = ["claim", "boot", "install", "join", "Ready", "pod start"];
const POINTS: Point[] = ["start", "batch", ...BASELINE_POINTS];

type Stages = Map<Point, number>;

const sum = (values: Iterable<number>): number => [...values].reduce((total, value) => total + value, 0);
const sumStages = (stages: Stages): number => sum(stages.values());

async function takeTurns(rounds: number, turns: ((round: number) => Promise<unknown>)[]): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    for (const turn of round % 2 === 0 ? turns : turns.toReversed()) await turn(round);
  }
}

function listStages(variant: string, rounds: Stages[]): Figure[] {
  return [
    { name: `time-to-pod: seconds ${variant}`, value: median(rounds.map(sumStages)) },
    ...[...(rounds[0]?.keys() ?? [])].map((stage) => ({
      name: `time-to-pod: seconds ${variant}, in the stage ${stage}`,
      value: median(rounds.map((stages) => stages.get(stage) ?? NaN)),
    })),
  ];
}

async function measureNewNode(starts: PodStarts): Promise<Figure[]> {
  const [ours, baseline]: [Stages[], Stages[]] = [[], []];
  // The idle node's join has warmed up the baseline.
  await starts.timeNodeyard();
  await takeTurns(ROUNDS, [
    async () => baseline.push((await starts.timeKubeadm()).split(BASELINE_POINTS)),
    async () => ours.push((await starts.timeNodeyard()).split(POINTS)),
  ]);
  const afterBatch = ours.map((stages) => sumStages(stages) - BATCH_WINDOW_SECONDS);
  return [
    ...listStages("with nodeyard", ours),
    ...listStages("with kubeadm by hand", baseline),
    {
      name: "time-to-pod: time less the batch window, over that with kubeadm by hand",
      value: medianRatio(afterBatch, baseline.map(sumStages)),
      atMost: 1.15,
    },
  ];
}

/** The ratio is of means, because the two kubelets tick at different moments, so that no two rounds are a pair. */
async function measureSpareNode(starts: PodStarts): Promise<Figure[]> {
  const [spare, idle]: [number[], number[]] = [[], []];
  await starts.addSpareNode();
  await starts.timeOnIdleNode(0);
  await takeTurns(SPARE_ROUNDS, [
    async (round) => idle.push(await starts.timeOnIdleNode(round / SPARE_ROUNDS)),
    async (round) => spare.push(await starts.timeOnSpareNode(round / SPARE_ROUNDS)),
  ]);
  return [
    { name: "time-to-pod: seconds on an idle node", value: sum(idle) / SPARE_ROUNDS },
    { name: "time-to-pod: seconds with spare capacity", value: sum(spare) / SPARE_ROUNDS },
    {
      name: "time-to-pod: time with spare capacity, over that on an idle node",
      value: sum(spare) / sum(idle),
      atMost: 1.2,
    },
  ];
}

export async function timeToPod(): Promise<Figure[]> {
  const lab = await Lab.start("real");
  try {
    const starts = await PodStarts.prepare(lab);
    return [...(await measureNewNode(starts)), ...(await measureSpareNode(starts))];
  } finally {
    await lab.close();
  }
}
