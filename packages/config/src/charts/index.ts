export { packChart } from "./archive.ts";
export { CHARTS, getChart, HOST_DEFINITIONS } from "./charts.ts";
