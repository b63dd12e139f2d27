// The least that a mutating webhook can do: express, and a patch that is always the same.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import express from "express";

const [port = "", cert = "", key = ""] = process.argv.slice(2);
const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/nodeSelector", value: { pool: "a" } }]));

const app = express().disable("etag").use(express.json());
app.post("/", ({ body }, response) => {
  const { uid } = (body as { request: { uid: string } }).request;
  const result = { uid, allowed: true, patchType: "JSONPatch", patch };
  response.json({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: result });
});
const tls = { cert: readFileSync(cert), key: readFileSync(key) };
createServer({ ...tls, keepAliveTimeout: 120_000 }, app).listen(Number(port), "127.0.0.1");
