apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-cache
  namespace: {{ .Release.Namespace }}
data:
  megabytes: {{ .Values.megabytes | quote }}
