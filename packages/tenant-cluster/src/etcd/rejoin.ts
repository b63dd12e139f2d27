import { getErrorMessage } from "@nodeyard/types";
import { EtcdClient, type Member } from "./client.ts";

export function getPeerUrl(member: string): string {
  return `https://${member}:2380`;
}

/** A member that has lost its data has forgotten its votes, so it must join as a new one. Each step can be repeated. */
export async function rejoin(name: string, peers: string[]): Promise<void> {
  const listMembers = async (peer: string): Promise<[EtcdClient, Member[]]> => {
    const client = new EtcdClient(peer);
    const { members } = await client.call<{ members: Member[] }>("cluster/member/list", { linearizable: true });
    return [client, members];
  };
  try {
    const [client, members] = await Promise.any(peers.map(listMembers));
    const own = members.find(({ peerURLs }) => peerURLs.includes(getPeerUrl(name)));
    if (own && !own.clientURLs?.length) return;
    if (own) await client.call("cluster/member/remove", { ID: own.ID });
    await client.call("cluster/member/add", { peerURLs: [getPeerUrl(name)] });
  } catch (error) {
    const cause = getErrorMessage(error instanceof AggregateError ? error.errors[0] : error);
    throw new Error(
      `This member has no data, and the others have not yet taken it back: ${cause}. If two members have lost their data, run nodeyard restore.`,
    );
  }
}
