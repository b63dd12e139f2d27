export { IGNORED_SECTIONS } from "../tenant-cluster/schema.ts";
export { packChart } from "./archive.ts";
export { CHARTS, getChart, HOST_DEFINITIONS } from "./charts.ts";
export { SERVICE_CHARTS } from "./service-charts.ts";
