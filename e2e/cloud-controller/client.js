// Asks each tcp:// or udp:// address in turn, again and again, and prints a line for each answer or failure.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";

// A port that came again would continue an earlier flow, which stays with its node.
let nextPort = 10_000;

/** @param {URL} url */
async function ask({ protocol, hostname: host, port }) {
  const signal = AbortSignal.timeout(8000);
  if (protocol === "tcp:") return text(connect({ host, port: Number(port), signal }));
  const socket = createSocket("udp4").bind(nextPort++);
  const send = () => socket.send("?", Number(port), host);
  // As a resolver does, it repeats a question that has had no answer for two seconds.
  const timer = setInterval(send, 2000);
  send();
  try {
    return String(await once(socket, "message", { signal }).then(([message]) => String(message)));
  } finally {
    clearInterval(timer);
    socket.close();
  }
}

for (const address of process.argv.slice(2)) {
  void (async () => {
    for (;;) {
      const answer = await ask(new URL(address)).catch((error) => `failed: ${error}`);
      process.stdout.write(`${address} ${answer.trim() || "failed: no answer"}\n`);
      await pause(50);
    }
  })();
}
