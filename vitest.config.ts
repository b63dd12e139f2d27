import { defineConfig } from "vitest/config";

const under = (...paths: string[]): string[] => paths.map((path) => `e2e/${path}.test.ts`);

const ALONE = under(
  // They check a guarantee about time, such as that no request is lost, and a starved computer breaks it.
  "cloud-controller/traffic",
  "placement/certificates",
  // Each keeps two cores busy by itself. Beside the OpenTofu runs, the burst of machines takes five times as long.
  "auto-nodes/pools",
  "tofu-provider/modules",
  "tenant-cluster/life",
);

/** Those that take minutes each. `npm test` leaves them, and those above, to `--all`, which CI passes. */
const LONG = under(
  "auto-nodes/{day-two,draining,join,joinable,native-ids*,own-host,provider-restore*,shim,shim-tenant,spare*,spot*,static-pool,vanished}",
  "bcm/allocation",
  "capi-provider/*",
  "charts/life",
  "cli/{clusters,install}",
  "day-two/*",
  "faults/faults",
  "lab/*",
  "main-job/{failure,hosted-cluster}",
  "manifests/servers",
  "metal-provider/*",
  "release/custom-provider",
  "shared-nodes/kubelets",
  "tofu-provider/{checks,runs,vanished}",
  "vm-provider/{harvester,quotas-and-drains,story}",
);

export default defineConfig({
  ssr: { resolve: { conditions: ["nodeyard-source", "node"] } },
  test: {
    // A worker keeps its modules from file to file, which saves seconds each time. So no module may hold a lab.
    isolate: false,
    // Each suite under e2e/ runs control planes of its own, and two of them keep two cores busy.
    maxWorkers: 2,
    // Concurrent tests mostly wait for Karpenter's timers.
    maxConcurrency: 16,
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 200 } },
    setupFiles: ["e2e/support/seed.ts"],
    projects: [
      // `npm run test:unit` runs these straight after `npm ci`: they need no Go, root, download or cluster.
      { extends: true, test: { name: "unit", include: ["{packages/*/src,scripts,bench}/**/*.test.ts"] } },
      { extends: true, test: { name: "usual", include: ["e2e/**/*.test.ts"], exclude: [...LONG, ...ALONE] } },
      { extends: true, test: { name: "long", include: LONG } },
      { extends: true, test: { name: "alone", include: ALONE, maxWorkers: 1, sequence: { groupOrder: 1 } } },
    ],
  },
});
