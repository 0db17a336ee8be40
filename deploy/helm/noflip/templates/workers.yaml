{{- if eq .Values.mode "cluster" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "noflip.name" . }}-worker
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.workers.replicas }}
  # A new worker may need the old one's GPU.
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  selector:
    matchLabels:
      {{- include "noflip.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    {{- include "noflip.pod" (dict "root" . "role" "train") | nindent 4 }}
{{- end }}
