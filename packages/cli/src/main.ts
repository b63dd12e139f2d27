import { UsageError } from "@nodeyard/config";
import { KubeconfigError } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import { parseCommandLine } from "./root-command.ts";
import { sanitize } from "./terminal.ts";

// A reader such as head may close the pipe early.
process.stdout.on("error", () => process.exit());
try {
  const invocation = parseCommandLine(process.argv[1] ?? "", process.argv.slice(2));
  const code = "help" in invocation ? void process.stdout.write(invocation.help) : await invocation.run();
  if (code) process.exitCode = code;
} catch (error) {
  process.stderr.write(`${sanitize(getErrorMessage(error))}\n`);
  process.exitCode = error instanceof UsageError || error instanceof KubeconfigError ? 2 : 1;
}
// Exiting drops what has not been flushed to a pipe.
process.stdout.write("", () => process.exit());
