apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {{- include "pawl.selector" . | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  ingressClassName: {{ .className | quote }}
  tls:
    - hosts: [{{ .host | quote }}]
      secretName: {{ required "ingress.tlsSecret: Teams calls only HTTPS" .tlsSecret | quote }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $.Release.Name }}, port: {name: http}}}
{{- end }}
{{- end }}
