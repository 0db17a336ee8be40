apiVersion: v1
kind: Service
metadata:
  name: {{ include "noflip.name" . }}
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "noflip.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc, appProtocol: {{ if .Values.secrets.tls }}tls{{ else }}grpc{{ end }}}
    - {name: http, port: {{ .Values.service.httpPort }}, targetPort: http, appProtocol: {{ if .Values.secrets.tls }}https{{ else }}http{{ end }}}
---
# For clients that spread their calls over the replicas themselves.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "noflip.name" . }}-headless
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "noflip.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - {name: grpc, port: 8470, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "noflip.name" . }}-metrics
  labels:
    {{- include "noflip.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "noflip.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8471, targetPort: metrics}
