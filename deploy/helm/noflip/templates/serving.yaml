{{- if eq .Values.mode "cluster" }}
{{- $server := .Values.server }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "noflip.name" . }}
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  {{- if not $server.autoscaling.enabled }}
  replicas: {{ $server.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "noflip.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
  template:
    {{- include "noflip.pod" (dict "root" . "role" "serve") | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "noflip.name" . }}
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ $server.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "noflip.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
{{- if $server.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "noflip.name" . }}
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "noflip.name" . }}}
  minReplicas: {{ $server.replicas }}
  maxReplicas: {{ $server.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $server.autoscaling.cpuPercent }}}
{{- end }}
{{- end }}
