import { expect, it, vi } from "vitest";
import { until } from "./until.ts";

it("takes an error and a falsy result for not yet", async () => {
  const probe = vi.fn().mockRejectedValueOnce(new Error("refused")).mockResolvedValueOnce("").mockResolvedValue("up");
  expect(await until("the server", probe)).toBe("up");
});

it.each([
  [() => false, "Timed out after 0 s waiting for the server."],
  [() => Promise.reject(new Error("refused")), "Timed out after 0 s waiting for the server. Last error: refused"],
])("names what it waited for, and the last error (%#)", async (probe, message) => {
  await expect(until("the server", probe, { timeoutMs: 0 })).rejects.toMatchObject({ message });
});

it("rejects with the signal's reason", async () => {
  await expect(until("the server", () => false, { signal: AbortSignal.abort("crashed") })).rejects.toBe("crashed");
});
