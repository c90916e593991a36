---
{{- if true -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: trimmed
  annotations: {helm.sh/hook: pre-install}
data:
  text: |
    last
{{ end }}
---
# only a comment
