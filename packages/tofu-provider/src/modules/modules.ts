import { join } from "node:path";
import { computeInlineRevision } from "@nodeyard/auto-nodes/node-types";
import type { Client, Log } from "@nodeyard/kube";
import { PermanentFailure } from "@nodeyard/provider";
import {
  computeDigest,
  getErrorMessage,
  type GitSource,
  type ModuleTemplate,
  parseDuration,
  type Secret,
  Secrets,
} from "@nodeyard/types";
import { readGitCredentials } from "./git-credentials.ts";
import { Clone } from "./git.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

interface Repository {
  clone: Clone;
  fetchedAt: number;
  hasFetched?: boolean;
  fetching?: Promise<void>;
  /** Of the last fetch. */
  error?: string;
  /** Since the last fetch, by revision and folder. */
  snapshots: Map<string, Promise<Snapshot>>;
}

interface Options {
  namespace: string;
  directory: string;
  log: Log;
  signal: AbortSignal;
}

const DEFAULT_INTERVAL = "5m";
/** After a failure, or for a revision that the clone lacks. */
const RETRY_MS = 5000;

/** Turns templates into modules. Only the first use of a repository waits for git. */
export class Modules {
  /** A fetch has ended, and a branch may have moved. */
  onFetch = (): void => undefined;
  private readonly repositories = new Map<string, Repository>();

  constructor(
    private readonly host: Client,
    private readonly options: Options,
  ) {}

  async resolve({ inline, git }: ModuleTemplate): Promise<Snapshot> {
    if (inline !== undefined) return { inline, revision: computeInlineRevision(inline) };
    if (!git) throw new PermanentFailure("InvalidTemplate", "A template has neither inline nor git. Add one.");
    const repository = this.getRepository(git);
    const intervalMs = repository.error ? RETRY_MS : parseDuration(git.fetchInterval ?? DEFAULT_INTERVAL);
    const isFirst = repository.fetchedAt === -Infinity;
    const fetching = this.refresh(repository, git, intervalMs);
    if (isFirst) await fetching;
    try {
      return await this.getSnapshot(repository, git).catch(async () => {
        await this.refresh(repository, git, RETRY_MS);
        return this.getSnapshot(repository, git);
      });
    } catch (error) {
      this.options.signal.throwIfAborted();
      setTimeout(this.onFetch, RETRY_MS).unref();
      throw new PermanentFailure("ModuleUnavailable", repository.error ?? getErrorMessage(error));
    }
  }

  /** Why a module that is available may be out of date. */
  getFetchError({ git }: ModuleTemplate): string | undefined {
    return git && this.getRepository(git).error;
  }

  private getRepository({ repository: url, credentials, username, password, extraEnv }: GitSource): Repository {
    const { directory, signal } = this.options;
    const key = computeDigest([url, credentials ?? ((username ?? password) && { username, password }), extraEnv]);
    const repository = this.repositories.get(key) ?? {
      clone: new Clone(join(directory, key), signal),
      fetchedAt: -Infinity,
      snapshots: new Map(),
    };
    this.repositories.set(key, repository);
    return repository;
  }

  /** Never rejects. What was fetched before stays in use. */
  private async refresh(repository: Repository, source: GitSource, maxAgeMs: number): Promise<void> {
    const { namespace, log } = this.options;
    const getSecret = async (name: string): Promise<Secret> => {
      const secret = await this.host.get(Secrets, { namespace, name });
      if (secret) return secret;
      throw new Error(`The Secret ${name} with the git credentials is not in ${namespace}. Put it there.`);
    };
    const fetch = async (): Promise<void> => {
      await repository.clone.fetch(source, await readGitCredentials(source, getSecret));
      repository.hasFetched = true;
    };
    const finish = (error?: unknown): void => {
      if (error) log.warn({ error: getErrorMessage(error) }, "cannot fetch a module");
      else repository.snapshots.clear();
      Object.assign(repository, {
        error: error && getErrorMessage(error),
        fetchedAt: performance.now(),
        fetching: undefined,
      });
      this.onFetch();
      // Only a use starts a fetch, so this triggers the next one if the repository is still in use.
      setTimeout(this.onFetch, Math.min(parseDuration(source.fetchInterval ?? DEFAULT_INTERVAL), 3_600_000)).unref();
    };
    if (performance.now() - repository.fetchedAt >= maxAgeMs) repository.fetching ??= fetch().then(finish, finish);
    await repository.fetching;
  }

  private getSnapshot(repository: Repository, { commit, tag, branch, subPath }: GitSource): Promise<Snapshot> {
    const { clone, snapshots, hasFetched } = repository;
    // An earlier process's clone may be behind what another replica has published, and would roll every node back.
    if (!hasFetched && !commit) return Promise.reject(new Error("The repository has not been fetched."));
    const wanted = commit || (tag && `refs/tags/${tag}`) || (branch && `refs/heads/${branch}`) || "refs/default";
    const key = `${wanted}:${subPath}`;
    const take = async (): Promise<Snapshot> => {
      const id = await clone.resolve(`${wanted}^{commit}`);
      if (id) return takeSnapshot(clone, id, subPath);
      throw new Error(
        `The repository has no ${commit || tag || branch || "default branch"}. Fix git.commit, tag or branch.`,
      );
    };
    const snapshot = snapshots.get(key) ?? take();
    snapshots.set(key, snapshot);
    snapshot.catch(() => snapshots.delete(key));
    return snapshot;
  }
}
