{{- if .Values.act }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-actor
automountServiceAccountToken: false
---
# A pod is given short-lived tokens only for its own account, so the second one needs a Secret.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ .Release.Name }}-actor
  annotations: {kubernetes.io/service-account.name: {{ .Release.Name }}-actor}
{{- range $namespace, $deployments := .Values.act }}
{{- if not $deployments }}
{{- fail (printf "act.%s: list its Deployments, since no names would mean all of them" $namespace) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "pawl.qualified" $ }}-act
  namespace: {{ $namespace | quote }}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - apiGroups: [apps]
    resources: [deployments, deployments/scale]
    resourceNames: {{ toJson $deployments }}
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "pawl.qualified" $ }}-act
  namespace: {{ $namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "pawl.qualified" $ }}-act}
subjects: [{kind: ServiceAccount, name: {{ $.Release.Name }}-actor, namespace: {{ $.Release.Namespace | quote }}}]
{{- end }}
{{- end }}
