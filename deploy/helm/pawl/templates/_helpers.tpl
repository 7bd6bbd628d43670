{{- define "pawl.selector" -}}
app.kubernetes.io/name: pawl
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pawl.replicas" -}}
{{ if .Values.storageAccount }}{{ .Values.replicas }}{{ else }}{{ min .Values.replicas 1 }}{{ end }}
{{- end }}

{{- /* For what lives outside the release's namespace, where another release may have the same name. */ -}}
{{- define "pawl.qualified" -}}
{{ .Release.Namespace }}.{{ .Release.Name }}
{{- end }}
