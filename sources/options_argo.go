package sources

// ArgoOptions are the parts of an Argo CD Application's source that Helm and Kustomize have no field for.
type ArgoOptions struct{}
