export { IGNORED_SECTIONS, SHIM_KEYS } from "../tenant-cluster/schema.ts";
export { fillDefaults } from "../tenant-cluster/settings.ts";
export { packChart } from "./archive.ts";
export { CHARTS, getChart, HOST_DEFINITIONS } from "./charts.ts";
export { SERVICE_CHARTS } from "./service-charts.ts";
