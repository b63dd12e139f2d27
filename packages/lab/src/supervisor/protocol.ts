// The supervisor is the parent of every process in a lab. It outlives the lab's owner just long enough to clean up,
// however the owner ends. In the real tier it and its children have a network of their own.

export interface ProcessSpec {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  logFile: string;
}

export interface Endpoint {
  host: string;
  port: number;
}

export type SupervisorRequest =
  | ({ kind: "spawn"; id: number } & ProcessSpec)
  /** Comes with a socket that listens outside the lab's network. Its connections go to the target inside. */
  | { kind: "forward"; target: Endpoint }
  /** The other way: the supervisor listens on the port inside, and its connections go to a unix socket. */
  | { kind: "expose"; at: Endpoint; path: string };

export type SupervisorEvent =
  | { kind: "ready"; directory: string }
  | { kind: "spawned"; id: number; pid?: number }
  | { kind: "exited"; id: number; status: number | string };
