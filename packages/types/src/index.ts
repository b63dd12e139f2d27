export * from "./back-end-kind.ts";
export * from "./boot-log.ts";
export * from "./cidr.ts";
export {
  buildStatus,
  type CommonStatus,
  type Condition,
  findCondition,
  formatMicroTimestamp,
  formatTimestamp,
  isConditionTrue,
  type Phase,
  type StatusUpdate,
} from "./conditions.ts";
export * from "./interruption.ts";
export * from "./cost.ts";
export * from "./digest.ts";
export * from "./drain-blockers.ts";
export * from "./duration.ts";
export * from "./error-message.ts";
export * as field from "./fields.ts";
export * from "./group-by.ts";
export * from "./join-output.ts";
export * from "./json.ts";
export * from "./kept-machine.ts";
export * from "./label-keys.ts";
export * from "./load-balancer.ts";
export * from "./machine-record.ts";
export * from "./machine-stage.ts";
export * from "./maintenance-policy.ts";
export { DNS_LABEL, isLabelKey, isLabelValue } from "./names.ts";
export * from "./node-selectors.ts";
export * from "./objects.ts";
export * from "./pod-requests.ts";
export * from "./pool-report.ts";
export * from "./quantity.ts";
export * from "./rbac.ts";
export * from "./resource-list.ts";
export * from "./resource.ts";
export { type ClusterApiSpec, type MachineTemplate, machineTemplateSchema } from "./resources/capi-provider.ts";
export {
  buildCustomResourceDefinition,
  type Definition,
  DEFINITIONS_REVISION,
  getRevision,
  type JsonSchema,
  toStructuralSchema,
} from "./resources/definition.ts";
export {
  ClaimAnnotation,
  EVACUATING,
  formatProviderId,
  getChargedResources,
  IP_ADDRESS_TYPES,
  isRefused,
  type JoinData,
  type JoinFailure,
  MACHINE_LOST,
  MACHINE_STOPPED,
  MACHINE_STAGES,
  type MachineAddress,
  type MachineClaim,
  MachineClaims,
  type MachineStage,
  NAME_ADDRESS_TYPES,
  parseProviderId,
} from "./resources/machine-claim.ts";
export {
  getNodeyardId,
  getNativeClaimName,
  getNativeId,
  getProviderIdProblem,
  listNodeNames,
  NODEYARD_ID_ANNOTATION,
  parseGceName,
  PROVIDER_ID_PROBLEMS,
  type ProviderIdProblem,
  UNINITIALIZED_TAINT,
} from "./resources/native-provider-id.ts";
export * from "./resources/machine-class.ts";
export type { BcmSpec } from "./resources/bcm.ts";
export type { Hook, SshHost, SshSpec } from "./resources/metal-provider.ts";
export {
  allowsNamespace,
  BUILT_IN_KINDS,
  CLAIM_DEFINITIONS,
  hasNativeProviderIds,
  type NodeProvider,
  NodeProviders,
  PROVIDER_HEARTBEAT_MS,
} from "./resources/node-provider.ts";
export {
  type CapacityType,
  isBrokenType,
  isSpot,
  type NodeTypeSpec,
  type PublishedType,
} from "./resources/node-type.ts";
export * from "./resources/placement-policy.ts";
export {
  type GitSource,
  type ModuleTemplate,
  type NodeEnvironment,
  nodeEnvironmentDefinition,
  NodeEnvironments,
  type TerraformSpec,
} from "./resources/tofu-provider.ts";
export type { ClusterRef, HarvesterSpec, KubeVirtSpec, PreflightReason } from "./resources/vm-provider.ts";
export * from "./selector.ts";
export * from "./shell.ts";
export * from "./spare.ts";
export * from "./tenant-cluster.ts";
export {
  coversToleration,
  findUntoleratedTaint,
  formatToleration,
  isSameToleration,
  parseToleration,
  tolerates,
} from "./toleration.ts";
export * from "./usage/amounts.ts";
export * from "./usage/claims.ts";
export * from "./usage/record.ts";
export * from "./vendor/cdi.ts";
export * from "./vendor/cluster-api.ts";
export * from "./vendor/harvester.ts";
export * from "./vendor/karpenter.ts";
export * from "./vendor/kubevirt.ts";
export * from "./vendor/longhorn.ts";
