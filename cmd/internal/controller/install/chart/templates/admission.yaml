apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gitopsctl-approver
  labels: {app.kubernetes.io/name: gitopsctl}
spec:
  failurePolicy: Fail
  # The defaults are spelt out, or a second applier of this atomic field would conflict with the first.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [gitopsctl.io], apiVersions: ["*"], operations: [CREATE], resources: [approvals], scope: "*"}
  validations:
    - expression: "!has(object.metadata.labels) || !('gitopsctl.io/name' in object.metadata.labels)"
      message: an Approval is never applied from git; remove it, and run gitopsctl approve
    - expression: object.spec.approver == request.userInfo.username
      messageExpression: "'spec.approver must be the user who creates the Approval, ' + request.userInfo.username"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gitopsctl-approver
  labels: {app.kubernetes.io/name: gitopsctl}
spec:
  policyName: gitopsctl-approver
  validationActions: [Deny]
