---
{{- if true -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: trimmed
  annotations: {helm.sh/hook: pre-install}
data:
  text: |
    spaces follow
    {{ "  " }}
{{ end }}
---
# only a comment
