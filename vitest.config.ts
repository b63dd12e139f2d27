import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages/*/src,scripts,bench,e2e}/**/*.test.ts"],
    // A worker keeps its modules from file to file, which saves seconds each time. So no module may hold a lab.
    isolate: false,
    // Each suite under e2e/ runs control planes of its own. It keeps a core busy for about two thirds of its time.
    maxWorkers: 3,
    // Concurrent tests mostly wait for Karpenter's timers.
    maxConcurrency: 16,
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 200 } },
    setupFiles: ["e2e/support/seed.ts"],
  },
});
