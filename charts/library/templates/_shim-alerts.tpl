{{/* It takes the selector of one shim. No rule reads Karpenter's own metrics, whose labels hold the tenant's text. */}}
{{- define "nodeyard.shim.alerts" }}
- alert: NodeyardShimBlocked
  expr: max by (namespace, service, reason) (nodeyard_shim_blocked{ {{- . }}, reason!="TenantUnreachable"}) > 0
  for: 5m
  labels: { severity: warning }
  annotations: { summary: A shim adds and removes no nodes. Run nodeyard status for the cause. }
- alert: NodeyardTenantUnreachable
  expr: max by (namespace, service) (nodeyard_shim_blocked{ {{- . }}, reason="TenantUnreachable"}) > 0
  for: 5m
  labels: { severity: critical }
  annotations: { summary: "A shim cannot reach its tenant, so no node is added or removed. Check the tenant's API server and the shim's kubeconfig." }
- alert: NodeyardKarpenterCrashLooping
  expr: sum by (namespace, service) (increase(nodeyard_karpenter_exits_total{ {{- . }}}[15m])) >= 3
  labels: { severity: critical }
  annotations: { summary: Karpenter keeps exiting. The cause is in the log of the shim's leader. }
- alert: NodeyardKarpenterNotResponding
  expr: |-
    max by (namespace, service) (nodeyard_karpenter_up{ {{- . }}} and on (pod) nodeyard_leader{ {{- . }}} == 1) == 0
    unless on (namespace, service) nodeyard_shim_blocked{ {{- . }}} > 0
  for: 10m
  labels: { severity: warning }
  annotations: { summary: Karpenter hangs or has not started. Read the log of the shim's leader. }
- alert: NodeyardProviderNotResponding
  expr: max by (namespace, service, pool) (nodeyard_pool_provider_down{ {{- . }}}) > 0
  for: 5m
  labels: { severity: critical }
  annotations: { summary: "A pool's provider has no heartbeat, so no machine is built or destroyed. Run nodeyard status for its name." }
- alert: NodeyardMachinesFail
  expr: sum by (namespace, service, pool) (increase(nodeyard_machines_total{ {{- . }}, outcome=~"Failed|JoinTimeout|InitTimeout"}[1h])) >= 2
  labels: { severity: warning }
  annotations: { summary: A pool's machines are built and never work. Run nodeyard status for its last failure. }
- alert: NodeyardJoinsFail
  expr: max by (namespace, service, pool) (nodeyard_pool_failing_joins{ {{- . }}}) > 0
  for: 5m
  labels: { severity: warning }
  annotations: { summary: A machine's join script reports a failure. Run nodeyard logs on its claim. }
{{- /* Each back-off ends for one more try, so `for` would start again every time. */}}
- alert: NodeyardPoolInBackoff
  expr: count_over_time((max by (namespace, service, pool) (nodeyard_pool_backoff_types{ {{- . }}}) > 0)[30m:1m]) >= 15
  labels: { severity: warning }
  annotations: { summary: A pool's node types keep being refused or failing. Run nodeyard status for the reason. }
{{- $age := printf "max by (namespace, service, pool, stage) (nodeyard_pool_stage_age_seconds{%s, stage!~%q})" . "Ready|Draining" }}
{{- $timeout := printf "max by (namespace, service, pool, stage) (nodeyard_pool_stage_timeout_seconds{%s})" . }}
- alert: NodeyardMachineStuck
  expr: |-
    {{ $age }} > {{ $timeout }}
    or ({{ $age }} > 1800 unless {{ $timeout }})
  for: 5m
  labels: { severity: warning }
  annotations: { summary: "A machine does not leave its stage. Run nodeyard status, and nodeyard explain on its claim." }
- alert: NodeyardDrainStuck
  expr: max by (namespace, service, pool) (nodeyard_pool_stage_age_seconds{ {{- . }}, stage="Draining"}) > 1800
  labels: { severity: warning }
  annotations: { summary: A node's drain does not finish. Run nodeyard status for the pod and the PodDisruptionBudget that hold it. }
- alert: NodeyardHostDrainStuck
  expr: max by (namespace, service, pool) (nodeyard_pool_evacuation_age_seconds{ {{- . }}}) > 900
  labels: { severity: warning }
  annotations: { summary: A host's drain waits for a tenant's machine. Run nodeyard status for the pod and the PodDisruptionBudget that hold it. }
{{- end }}

{{/* Karpenter's performance dashboard selects these by job. They keep the shim's namespace, service and pod. */}}
{{- define "nodeyard.shim.metricRelabelings" }}
- sourceLabels: [__name__]
  regex: controller_runtime_reconcile_.*
  action: replace
  targetLabel: job
  replacement: karpenter
{{- end }}
