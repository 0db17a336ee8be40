{{- if eq .Values.mode "embedded" }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "noflip.name" . }}
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "noflip.name" . }}-headless
  selector:
    matchLabels:
      {{- include "noflip.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
  template:
    {{- include "noflip.pod" (dict "root" . "role" "all") | nindent 4 }}
  # The claim outlives `helm uninstall`.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.volume.size }}}
{{- end }}
