import type { Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import express, { type Express, type NextFunction, type Request, type Response } from "express";
import type { Admitter } from "./admitter.ts";
import { shorten } from "./finding.ts";
import { OversizedReview, ReviewReader } from "./reader.ts";
import { type Answer, MalformedReview, reviewOf } from "./review.ts";

export interface RouteOptions {
  admitter: Admitter;
  /** Until it is true, a verdict could miss a policy. */
  hasSynced: () => boolean;
  log: Log;
  metrics: Metrics;
}

export function admissionRoutes({ admitter, hasSynced, log, metrics }: RouteOptions): Express {
  const seconds = metrics.histogram("admission_seconds", "Time to answer a review.", ["hook", "result"]);
  const app = express().disable("x-powered-by").disable("etag");
  const reader = new ReviewReader();

  for (const hook of ["mutate", "validate"] as const) {
    app.post(`/${hook}`, (body, response) =>
      reader.read(body, async (request) => {
        const started = performance.now();
        if (!hasSynced()) return refuse(response, 503, "the policies have not been read yet");
        const answer = await admitter[hook](request);
        response.setHeader("Content-Type", "application/json").end(JSON.stringify(reviewOf(request, answer)));

        seconds.observe({ hook, result: resultOf(answer) }, (performance.now() - started) / 1000);
        const { kind, namespace, name } = request;
        if (answer.denial)
          log.info({ kind: kind.kind, namespace, name: shorten(name), denial: answer.denial }, "request denied");
      }),
    );
  }

  app.use((_, response) => refuse(response, 404, "the routes are POST /mutate and POST /validate"));
  app.use((error: unknown, { readableAborted }: Request, response: Response, _next: NextFunction) => {
    if (readableAborted) return;
    if (error instanceof MalformedReview) return refuse(response, 400, error.message);
    if (error instanceof OversizedReview)
      return refuse(response, 413, "the review is larger than that of any pod which an API server accepts");
    log.error({ error: getErrorMessage(error) }, "cannot answer a review");
    refuse(response, 500, "the request could not be checked; the cause is in placement-webhook's log");
  });
  return app;
}

/** The API server treats any of these as a failed call, and so denies a governed pod. */
function refuse(response: Response, status: number, message: string): void {
  response.status(status).type("text").send(`${message}\n`);
}

function resultOf({ denial, warnings }: Answer): string {
  if (denial) return "denied";
  return warnings?.length ? "warned" : "allowed";
}
