import type { Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import express, { type Express, type NextFunction, type Request, type Response } from "express";
import type { AdmissionHandler } from "./handler.ts";
import { OversizedReviewError, ReviewReader } from "./reader.ts";
import { type AdmissionResponse, buildReviewResponse, MalformedReviewError } from "./review.ts";
import { truncate } from "./violation.ts";

export interface RouteOptions {
  handler: Pick<AdmissionHandler, "mutate" | "validate">;
  /** Until it is true, a decision could miss a policy. */
  hasSynced: () => boolean;
  log: Log;
  metrics: Metrics;
}

const HOOKS = ["mutate", "validate"] as const;

export function createAdmissionApp({ handler, hasSynced, log, metrics }: RouteOptions): Express {
  const seconds = metrics.histogram("admission_seconds", "Time to answer a review.", {
    hook: HOOKS,
    result: ["allowed", "warned", "denied"],
  });
  const app = express().disable("x-powered-by").disable("etag");
  const reader = new ReviewReader();

  for (const hook of HOOKS) {
    app.post(`/${hook}`, (body, response) =>
      reader.read(body, async (request) => {
        const started = performance.now();
        if (!hasSynced()) return sendError(response, 503, "the policies have not been read yet");
        const result = await handler[hook](request);
        response
          .setHeader("Content-Type", "application/json")
          .end(JSON.stringify(buildReviewResponse(request, result)));

        seconds.observe({ hook, result: getResultLabel(result) }, (performance.now() - started) / 1000);
        const { kind, namespace, name } = request;
        if (result.denial)
          log.info({ kind: kind.kind, namespace, name: truncate(name), denial: result.denial }, "request denied");
      }),
    );
  }

  app.use((_, response) => sendError(response, 404, "the routes are POST /mutate and POST /validate"));
  app.use((error: unknown, { readableAborted }: Request, response: Response, _next: NextFunction) => {
    if (readableAborted) return;
    if (error instanceof MalformedReviewError) return sendError(response, 400, error.message);
    if (error instanceof OversizedReviewError)
      return sendError(response, 413, "the review is larger than that of any pod which an API server accepts");
    log.error({ error: getErrorMessage(error) }, "cannot answer a review");
    sendError(response, 500, "the request could not be checked; the cause is in placement-webhook's log");
  });
  return app;
}

/** The API server treats any of these as a failed call, and so denies a governed pod. */
function sendError(response: Response, status: number, message: string): void {
  response.status(status).type("text").send(`${message}\n`);
}

function getResultLabel({ denial, warnings }: AdmissionResponse): string {
  if (denial) return "denied";
  return warnings?.length ? "warned" : "allowed";
}
