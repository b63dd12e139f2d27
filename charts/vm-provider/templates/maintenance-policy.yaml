{{- if .Capabilities.APIVersions.Has "harvesterhci.io/v1beta1" }}
{{- range .Values.vmNamespaces }}
{{- $name := printf "drain-first.%s.%s.nodeyard.dev" . $.Release.Namespace | quote }}
---
# Harvester's forced maintenance mode must wait until a worker's node is drained.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: {{ $name }} }
spec:
  matchConstraints:
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: {{ quote . }} } }
    objectSelector: { matchExpressions: [{ key: nodeyard.dev/claim-uid, operator: Exists }] }
    resourceRules:
      - { apiGroups: [kubevirt.io], apiVersions: ["*"], operations: [UPDATE], resources: [virtualmachines] }
  validations:
    - expression: >-
        request.userInfo.username != 'system:serviceaccount:harvester-system:harvester'
        || object.spec.?runStrategy.orValue('') != 'Halted'
        || oldObject.spec.?runStrategy.orValue('') == 'Halted'
        || !oldObject.?status.?ready.orValue(false)
      message: This VM is a node. Wait until nodeyard has drained it, or delete its MachineClaim.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: {{ $name }} }
spec: { policyName: {{ $name }}, validationActions: [Deny] }
{{- end }}
{{- end }}
