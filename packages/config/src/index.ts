export { chartValues } from "./common/chart-values.ts";
export { isEmpty, POD_ALIASES } from "./common/helm-keys.ts";
export { type CommonConfig, resolveTenant, serviceConfig, type Tenant } from "./common/schema.ts";
export { findVClusterVersion, getValueAt, VCLUSTER_KEYS } from "./common/vcluster-keys.ts";
export { describeUnknownKey } from "./loader/known-keys.ts";
export { limitLines, loadConfig, locateProblems, parseConfig, validateConfig } from "./loader/load.ts";
export { readText } from "./loader/read-text.ts";
export {
  findNumbers,
  findTextPath,
  getTextPaths,
  quoteNumbers,
  restoreSpellings,
  type TextPath,
  UNQUOTED_NUMBER_MESSAGE,
} from "./loader/text-paths.ts";
export { toProblems } from "./loader/zod-issues.ts";
export { memoize } from "./memoize.ts";
export { describeOptions, type OptionTable, type OptionValues, parseOptions } from "./options.ts";
export { formatPath, type KeyPath, type Problem } from "./problem.ts";
export { findClosest } from "./suggestion.ts";
export { FileError, UsageError } from "./usage-error.ts";
export { parseYamlSource, parseYamlSources, type YamlSource } from "./yaml/source.ts";
