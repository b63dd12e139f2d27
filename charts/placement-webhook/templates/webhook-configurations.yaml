{{- range $name := toStrings (.Values.namespaces | default list) }}
{{- if has $name (list "kube-system" $.Release.Namespace) }}
{{- fail (printf "namespaces: %s is kube-system or the webhook's own namespace, and is never governed. Remove it, or install the webhook in another namespace." $name) }}
{{- end }}
{{- end }}
{{- if and .Values.nodeSelector (not .Values.namespaces) (not (hasKey .Values "namespaceSelector")) }}
{{- fail "namespaces: is missing. List the namespaces to govern, or set namespaceSelector." }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "placement.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: pods.placement.nodeyard.dev
    {{- include "placement.call" (dict "root" . "path" "/mutate") | nindent 4 }}
    {{- include "placement.namespaceSelector" . | nindent 4 }}
    {{- include "placement.objectSelector" . | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced }
  - name: daemonsets.placement.nodeyard.dev
    {{- include "placement.call" (dict "root" . "path" "/mutate") | nindent 4 }}
    {{- include "placement.namespaceSelector" . | nindent 4 }}
    {{- include "placement.objectSelector" . | nindent 4 }}
    # A DaemonSet that is not checked only gets pods that stay Pending.
    failurePolicy: Ignore
    rules:
      - { apiGroups: [apps], apiVersions: [v1], resources: [daemonsets], operations: [CREATE, UPDATE], scope: Namespaced }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "placement.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: pods.placement.nodeyard.dev
    {{- include "placement.call" (dict "root" . "path" "/validate") | nindent 4 }}
    {{- include "placement.namespaceSelector" . | nindent 4 }}
    {{- include "placement.objectSelector" . | nindent 4 }}
    failurePolicy: Fail
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE], scope: Namespaced }
    # /mutate has checked a new pod, and has listed in an annotation what the pod then had. Only a pod that has
    # since lost some of that, or that names its node, needs a second call. An update can widen only tolerations.
    # A pod with many rules gets that call too, because comparing them here would take seconds and then fail.
    matchConditions:
      - name: placement-changed
        expression: >-
          oldObject != null
          ? object.spec.?tolerations.orValue([]) != oldObject.spec.?tolerations.orValue([])
          : has(object.spec.nodeName) ||
          size(object.spec.?nodeSelector.orValue({})) > 32 ||
          [object.spec.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.orValue([])]
          .exists(terms, size(terms) > 32 || terms.exists(term, size(term.?matchExpressions.orValue([])) > 32)) ||
          !object.metadata.?annotations['nodeyard.dev/placement'].orValue('').split('; ').all(rule,
          object.spec.?nodeSelector.orValue({}).exists(key, rule == key + '=' + object.spec.nodeSelector[key]) ||
          rule == string(size(object.spec.?tolerations.orValue([]))) + ' tolerations' ||
          object.spec.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
          .orValue([{}]).all(term, term.?matchExpressions.orValue([]).exists(e,
          rule == e.key + ' ' + e.operator + ' (' + e.?values.orValue([]).join(',') + ')')))
  - name: bindings.placement.nodeyard.dev
    {{- include "placement.call" (dict "root" . "path" "/validate") | nindent 4 }}
    {{- include "placement.namespaceSelector" . | nindent 4 }}
    failurePolicy: Fail
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE], scope: Namespaced }
    # The scheduler obeys the selector, and admitted pods must get their nodes while the webhook is down.
    matchConditions:
      - name: not-the-scheduler
        expression: request.userInfo.username != 'system:kube-scheduler'
  - name: policies.placement.nodeyard.dev
    {{- include "placement.call" (dict "root" . "path" "/validate") | nindent 4 }}
    # A policy that is not checked says in its status what is wrong.
    failurePolicy: Ignore
    rules:
      - apiGroups: [nodeyard.dev]
        apiVersions: [v1alpha1]
        resources: [placementpolicies]
        operations: [CREATE, UPDATE]
        scope: Cluster
