apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }} }
data: {values: {{ toJson .Values | quote }} }
