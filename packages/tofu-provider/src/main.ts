import { runCommand } from "./runner/command.ts";

// One bundle is both the provider and the runner that it starts. The runner starts often, so it loads no more than it needs.
if (process.argv[2] === "run") await runCommand(process.argv.slice(3));
else await import("./serve.ts");
