apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: approvals.gitopsctl.io
spec:
  group: gitopsctl.io
  scope: Namespaced
  names: {kind: Approval, listKind: ApprovalList, plural: approvals, singular: approval, categories: [gitopsctl]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: GitSync, type: string, jsonPath: .spec.gitSync}
        - {name: Plan, type: string, jsonPath: .spec.plan}
        - {name: Approver, type: string, jsonPath: .spec.approver}
        - {name: Expires, type: string, jsonPath: .spec.expiresAt}
        - {name: Used, type: date, jsonPath: .status.usedAt}
        - {name: Reason, type: string, jsonPath: .spec.reason}
      schema:
        openAPIV3Schema:
          description: An Approval releases one held plan of one GitSync, once.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [gitSync, plan, approver, reason, expiresAt]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: an Approval cannot be edited; create another}
              properties:
                gitSync: {type: string, minLength: 1, maxLength: 63, description: The GitSync in this namespace.}
                plan: {type: string, minLength: 1, maxLength: 128, description: The id in the GitSync's status.plan.}
                approver: {type: string, minLength: 1, maxLength: 1024, description: The user who creates the Approval.}
                reason: {type: string, minLength: 1, maxLength: 1024, description: Why the plan may go ahead.}
                expiresAt: {type: string, format: date-time, description: No sync starts on this Approval after this time.}
            status:
              type: object
              properties:
                usedAt: {type: string, format: date-time, description: When the first approved change was made.}
                revision: {type: string, description: The commit that was being synced then.}
