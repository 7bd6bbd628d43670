apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  pawl.toml: {{ required "settings: pass --set-file settings=pawl.toml" .Values.settings | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ include "pawl.replicas" . }}
  {{- if not .Values.storageAccount }}
  # One volume cannot serve two pods.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "pawl.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pawl.selector" . | nindent 8 }}
        azure.workload.identity/use: "true"
      annotations:
        # Settings are read at the start, so new ones need new pods.
        checksum/settings: {{ .Values.settings | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A Service named pawl-x would otherwise add PAWL_X_ variables, which Pawl takes for settings.
      enableServiceLinks: false
      # Longer than worker.drain_seconds plus the time that open requests get.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "pawl.selector" . | nindent 14 }}
      containers:
        - name: pawl
          image: {{ required "image: name the image that you built" .Values.image | quote }}
          ports: [{name: http, containerPort: 3978}]
          env:
            - {name: PAWL_CONFIG, value: /etc/pawl/mounted/pawl.toml}
            - {name: PAWL_SERVER__PORT, value: "3978"}
            - {name: PAWL_SERVER__PUBLIC_METRICS, value: "false"}
            - {name: PAWL_TEAMS__TENANT_ID, value: {{ required "tenantId is needed" .Values.tenantId | quote }}}
            - {name: PAWL_TEAMS__APP_ID, value: {{ required "botClientId is needed" .Values.botClientId | quote }}}
            {{- with .Values.storageAccount }}
            - {name: PAWL_STORE__ACCOUNT, value: {{ . | quote }}}
            - {name: PAWL_STORE__CLIENT_ID, value: {{ $.Values.botClientId | quote }}}
            {{- end }}
          {{- with .Values.existingSecret }}
          envFrom: [{secretRef: {name: {{ . | quote }}}}]
          {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 24}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/pawl/mounted, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if not .Values.storageAccount }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- if .Values.act }}
            - {name: actor, mountPath: /var/run/pawl-actor, readOnly: true}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ .Release.Name }}}}
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.storageAccount }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Release.Name }}}}
        {{- end }}
        {{- if .Values.act }}
        - {name: actor, secret: {secretName: {{ .Release.Name }}-actor}}
        {{- end }}
{{- if not .Values.storageAccount }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
  # It holds the audit trail, so uninstalling leaves it.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources: {requests: {storage: {{ .Values.volume.size | quote }}}}
{{- else if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
spec:
  minAvailable: 1
  selector:
    matchLabels: {{- include "pawl.selector" . | nindent 6 }}
{{- end }}
