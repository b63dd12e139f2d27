// From a pending pod to a running one, on real lab machines, against a `kubeadm join` of the same image.
import { Lab } from "@nodeyard/lab";
import { median, medianRatio } from "./measure.ts";
import { type Point, PodStarts } from "./pod-starts.ts";
import type { Figure } from "./runner.ts";

const ROUNDS = 6;
/** Karpenter's default. One pod's batch ends when it has been idle for so long. */
const BATCH_WINDOW_SECONDS = 1;
const BASELINE_POINTS: Point[] = ["claim", "boot", "install", "join", "Ready", "pod start"];
const POINTS: Point[] = ["start", "batch", ...BASELINE_POINTS];

type Stages = Map<Point, number>;

const sumStages = (stages: Stages): number => [...stages.values()].reduce((sum, seconds) => sum + seconds, 0);

function listStages(variant: string, rounds: Stages[]): Figure[] {
  return [
    { name: `time-to-pod: seconds ${variant}`, value: median(rounds.map(sumStages)) },
    ...[...(rounds[0]?.keys() ?? [])].map((stage) => ({
      name: `time-to-pod: seconds ${variant}, in the stage ${stage}`,
      value: median(rounds.map((stages) => stages.get(stage) ?? NaN)),
    })),
  ];
}

async function measure(lab: Lab): Promise<Figure[]> {
  const starts = await PodStarts.prepare(lab);
  const [ours, baseline, idle]: [Stages[], Stages[], number[]] = [[], [], []];
  const turns = [
    async (): Promise<unknown> => baseline.push((await starts.timeKubeadm()).split(BASELINE_POINTS)),
    async (): Promise<void> => {
      const result = await starts.timeNodeyard();
      ours.push(result.timeline.split(POINTS));
      idle.push(result.idle);
    },
  ];
  // The warm-up reads the image and the programs from the disk, for both.
  await starts.timeNodeyard();
  for (let round = 0; round < ROUNDS; round++) {
    for (const turn of round % 2 === 0 ? turns : turns.toReversed()) await turn();
  }
  const afterBatch = ours.map((stages) => sumStages(stages) - BATCH_WINDOW_SECONDS);
  return [
    ...listStages("with nodeyard", ours),
    ...listStages("with kubeadm by hand", baseline),
    {
      name: "time-to-pod: time less the batch window, over that with kubeadm by hand",
      value: medianRatio(afterBatch, baseline.map(sumStages)),
      atMost: 1.15,
    },
    { name: "time-to-pod: seconds on an idle node", value: median(idle) },
  ];
}

export async function timeToPod(): Promise<Figure[]> {
  const lab = await Lab.start("real");
  return measure(lab).finally(() => lab.close());
}
