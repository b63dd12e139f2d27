{{/*
An admission policy that refuses to delete namespaces and CRDs while some object exists. The API server reads that object
itself, so the policy holds while every service is down. A guard is a dict of:
  root, name   the root context, and the name of the service's objects
  role         tells the guards of one service apart
  namespaces   those that it guards; default: all
  crds         the plurals of the CRDs that it guards
  paramKind    the kind of the objects
  paramRef     which of them count. Without a namespace, those in the namespace that is being deleted
  holds        CEL: whether the object `params` is in the way; default: true
  cause        CEL: a clause that names it
  fix          what to do first
  isKept       it stays after an uninstall
*/}}
{{- define "nodeyard.deletionGuard" -}}
{{- $values := .root.Values }}
{{- if dig "nodeyard" "deletionGuard" (ne (toString $values.deletionGuard) "false") ($values.global | default dict) }}
{{- /* With the release's name, so that a policy which stays is not in the way of another release. */}}
{{- $name := printf "%s.%s.%s.%s.nodeyard.dev" .role .name .root.Release.Name .root.Release.Namespace }}
{{- $metadata := dict "name" $name "labels" (include "nodeyard.labels" . | fromYaml) }}
{{- if .isKept }}{{ $_ := set $metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}{{ end }}
{{- $crds := list }}
{{- range .crds }}{{ $crds = append $crds (printf "%s.nodeyard.dev" .) }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{ toJson $metadata }}
spec:
  # A kind whose CRD is missing has no objects, and must not hold up every namespace.
  failurePolicy: Ignore
  paramKind: {{ toJson .paramKind }}
  matchConstraints:
    {{- with .namespaces }}
    namespaceSelector:
      matchExpressions: [{ key: kubernetes.io/metadata.name, operator: In, values: {{ toStrings . | uniq | toJson }} }]
    {{- end }}
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE] }
      {{- if $crds }}
      - { apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE] }
      {{- end }}
  matchConditions:
    {{- if $crds }}
    # Not by resourceNames, because a request to delete a collection has no name.
    - name: is-guarded
      expression: {{ printf "request.resource.resource == 'namespaces' || oldObject.metadata.name in %s" (toJson $crds) | toJson }}
    {{- end }}
    # The namespace controller ends a deletion with a second request.
    - name: is-not-terminating
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    - name: is-not-allowed
      expression: oldObject.metadata.?annotations['nodeyard.dev/allow-deletion'].orValue('') != 'true'
  validations:
    - expression: {{ printf "!(%s)" (.holds | default "true") | toJson }}
      reason: Forbidden
      {{- $fix := printf ". %s To delete it regardless, annotate it with nodeyard.dev/allow-deletion=true." .fix }}
      messageExpression: {{ printf "%s + %s" .cause (toJson $fix) | toJson }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{ toJson $metadata }}
spec:
  policyName: {{ $name }}
  paramRef: {{ merge (dict "parameterNotFoundAction" "Allow") .paramRef | toJson }}
  validationActions: [Deny]
{{- end }}
{{- end }}

{{/* It takes a guard without its objects, which are MachineClaims. A refused claim has no machine. */}}
{{- define "nodeyard.claimGuard" -}}
{{- $guard := dict "role" "claims" "paramKind" (dict "apiVersion" "nodeyard.dev/v1alpha1" "kind" "MachineClaim") }}
{{- $_ := set $guard "holds" "!params.?status.?conditions.orValue([]).exists(c, c.type == 'Admitted' && c.status == 'False')" }}
{{- $_ := set $guard "cause" "'the tenant ' + params.spec.tenant + ' still has machines, such as ' + params.metadata.namespace + '/' + params.metadata.name + ', which would be destroyed with no drain, or left running'" }}
{{- $_ := set $guard "fix" "Upgrade its release with privateNodes.autoNodes set to [], which drains them, and wait until the MachineClaims are gone." }}
{{- include "nodeyard.deletionGuard" (merge $guard .) }}
{{- end }}

{{/*
A guard of a provider's, for machines that may outlive it. Those on ConfigMaps must stay in any case: an API server stops
its cache of them with the last such policy, and a later policy would use what that cache held then.
*/}}
{{- define "nodeyard.machineGuard" -}}
{{- $fix := "Remove the pools that use it from their tenants, and wait until the MachineClaims are gone." }}
{{- include "nodeyard.deletionGuard" (merge (dict "isKept" true) . (dict "fix" $fix "namespaces" (list .root.Release.Namespace))) }}
{{- end }}

{{/* What every provider guards: any namespace with claims, and its own while its ledger has a machine. */}}
{{- define "nodeyard.providerGuards" -}}
{{- include "nodeyard.claimGuard" (merge (dict "isKept" true "paramRef" (dict "selector" dict)) .) }}
{{- $guard := dict "role" "ledger" "crds" (list "machineclaims" "nodeproviders") "paramKind" (dict "apiVersion" "v1" "kind" "ConfigMap") }}
{{- $_ := set $guard "paramRef" (dict "namespace" .root.Release.Namespace "name" (printf "%s-ledger" .name)) }}
{{- $_ := set $guard "holds" "has(params.data) && size(params.data) > 0" }}
{{- $_ := set $guard "cause" (printf "'%s in the namespace %s still has machines, and could no longer manage them'" .name .root.Release.Namespace) }}
{{- include "nodeyard.machineGuard" (merge $guard .) }}
{{- end }}
