{{/* The server's settings. Takes all `values`, the pod's `own`, and its `role`. */}}
{{- define "noflip.env" -}}
{{- $secrets := .values.secrets }}
- {name: NOFLIP_DATA, value: /data}
- {name: NOFLIP_ROLE, value: {{ .role }}}
- {name: NOFLIP_METRICS, value: "0.0.0.0:8471"}
- {name: NOFLIP_INSECURE_METRICS, value: "1"}
- {name: NOFLIP_DEVICE, value: {{ if .own.gpus }}cuda{{ else }}cpu{{ end }}}
{{- if and (eq .values.precision "fp16") (not .own.gpus) }}
  {{- fail "precision fp16 needs a GPU in every pod" }}
{{- end }}
- {name: NOFLIP_PRECISION, value: {{ .values.precision }}}
- {name: NOFLIP_THREADS, value: "{{ int .own.threads }}"}
- {name: NOFLIP_BLEND_CACHE, value: "{{ int .own.blendCacheMiB }}"}
- {name: NOFLIP_KEEP, value: "{{ int .values.keep }}"}
{{- if eq .role "train" }}
- {name: NOFLIP_LISTEN, value: "127.0.0.1:8470"}
- {name: NOFLIP_HTTP, value: "127.0.0.1:8472"}
{{- else }}
- {name: NOFLIP_LISTEN, value: "0.0.0.0:8470"}
- {name: NOFLIP_HTTP, value: "0.0.0.0:8472"}
  {{- if .values.insecure }}
- {name: NOFLIP_INSECURE, value: "1"}
  {{- else if not (and $secrets.tls (or $secrets.access .values.mutualTls)) }}
    {{- fail "set secrets.tls, and secrets.access or mutualTls; or set insecure if only trusted callers can reach the pods" }}
  {{- end }}
  {{- if $secrets.access }}
- {name: NOFLIP_ACCESS, value: /secrets/access/access}
  {{- end }}
  {{- if $secrets.tls }}
- {name: NOFLIP_TLS_CERT, value: /secrets/tls/tls.crt}
- {name: NOFLIP_TLS_KEY, value: /secrets/tls/tls.key}
  {{- end }}
  {{- if .values.mutualTls }}
    {{- $_ := required "mutualTls needs secrets.tls" $secrets.tls }}
- {name: NOFLIP_TLS_CLIENT_CA, value: /secrets/tls/ca.crt}
  {{- end }}
{{- end }}
{{- if ne .role "all" }}
- name: NOFLIP_DATABASE
  valueFrom:
    secretKeyRef: {name: {{ required "a cluster needs secrets.database" $secrets.database | quote }}, key: url}
- {name: NOFLIP_BLOBS, value: {{ required "a cluster needs blobs.url" .values.blobs.url | quote }}}
- {name: NOFLIP_BLOB_CACHE, value: "{{ mul 1024 .values.blobs.cacheGiB }}"}
- {name: AWS_REGION, value: {{ .values.blobs.region | quote }}}
  {{- with .values.blobs.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
  {{- end }}
{{- else if or $secrets.database .values.blobs.url }}
  {{- fail "secrets.database and blobs.url have no effect unless mode is cluster" }}
{{- end }}
{{- if and $secrets.hub (ne .role "serve") }}
- name: HF_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ quote $secrets.hub }}, key: token}
{{- end }}
{{- range .values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}
