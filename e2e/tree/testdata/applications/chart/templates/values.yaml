apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ .Release.Name }}'}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
