{{- range list "a" "b" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  labels: {app: first, app: last}
data:
  large: {{ $.Values.large | quote }}
  answer: {{ $.Values.answer | quote }}
  imported: {{ $.Values.imported }}
  found: {{ lookup "v1" "Secret" "a" "b" | toJson | quote }}
  text: |
    {{- $.Files.Get "lines.txt" | trim | nindent 4 }}
{{- end -}}
