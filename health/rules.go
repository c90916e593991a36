package health

// rules are keyed by Kind.group, or by *.group for every other kind of a group.
var rules = map[string]rule{
	"APIService.apiregistration.k8s.io":             apiService,
	"CustomResourceDefinition.apiextensions.k8s.io": customResourceDefinition,

	"CronJob.batch":         cronJob,
	"DaemonSet.apps":        observed(daemonSet),
	"Deployment.apps":       observed(deployment),
	"Job.batch":             job,
	"Pod":                   pod,
	"ReplicaSet.apps":       observed(replicaSet),
	"ReplicationController": observed(replicaSet),
	"StatefulSet.apps":      observed(statefulSet),

	"HorizontalPodAutoscaler.autoscaling": horizontalPodAutoscaler,
	"Ingress.extensions":                  loadBalanced,
	"Ingress.networking.k8s.io":           loadBalanced,
	"Namespace":                           namespace,
	"Node":                                node,
	"PersistentVolume":                    persistentVolume,
	"PersistentVolumeClaim":               persistentVolumeClaim,
	"PodDisruptionBudget.policy":          observed(podDisruptionBudget),
	"Service":                             service,
}

func ruleFor(s subject) rule {
	if judge, ok := rules[s.kind.GroupKind().String()]; ok {
		return judge
	}
	return rules["*."+s.kind.Group]
}
