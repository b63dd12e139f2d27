import type { Client, EventRecorder, Informer, Ledger, Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import {
  type BackEndKind,
  type ConfigMap,
  getBackEndKind,
  type MachineClaim,
  type NodeProvider,
} from "@nodeyard/types";
import type { BackEnd, BackEnds } from "./back-end.ts";
import type { BootLogHooks } from "./boot-logs/hooks.ts";
import type { UsageRecorder } from "./usage/recorder.ts";

/** What the controllers of a leading provider share. */
export interface Context {
  host: Client;
  /** The namespace of this install, which is its identity. */
  install: string;
  backEnds: BackEnds;
  bootLogs: BootLogHooks;
  providers: Informer<NodeProvider>;
  claims: Informer<MachineClaim, "provider" | "machine">;
  ledgers: Informer<ConfigMap>;
  ledger: Ledger;
  usage: UsageRecorder;
  events: EventRecorder;
  log: Log;
  metrics: Metrics;
}

/** A back end, with the kind of NodeProvider that it serves. */
export interface NamedBackEnd {
  kind: BackEndKind;
  backEnd: BackEnd;
}

export function listBackEnds({ backEnds }: Pick<Context, "backEnds">): NamedBackEnd[] {
  return (Object.keys(backEnds) as BackEndKind[]).flatMap((kind) =>
    backEnds[kind] ? [{ kind, backEnd: backEnds[kind] }] : [],
  );
}

export function findBackEnd(context: Pick<Context, "backEnds">, provider: NodeProvider): NamedBackEnd | undefined {
  return listBackEnds(context).find(({ kind }) => kind === getBackEndKind(provider));
}
