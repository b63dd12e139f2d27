import { runProvider } from "@nodeyard/provider";
import { MyCloud } from "./my-cloud.ts";

await runProvider({ kind: "my-cloud", createBackEnd: () => new MyCloud(fetch) });
