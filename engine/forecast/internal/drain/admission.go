package drain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// findAdmissionChecks finds the quotas and webhooks that can stall a drain and are not simulated. FirstFew dumps hold
// these kinds, so a failed read is ignored.
func (l *loader) findAdmissionChecks() {
	l.admission = map[string][]string{}
	_ = each(l.source.unchanged(), kinds.Quota, func(quota *corev1.ResourceQuota) {
		for _, name := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
			if used := quota.Status.Used[name]; limitsPods(name) && used.Cmp(quota.Status.Hard[name]) > 0 {
				l.addAdmissionCheck(quota.Namespace, fmt.Sprintf("ResourceQuota %s is over its limit of %s, and may refuse a replacement", quota.Name, name))
			}
		}
	})
	_ = each(l.source, kinds.ValidatingWebhook, func(config *admissionv1.ValidatingWebhookConfiguration) {
		for _, hook := range config.Webhooks {
			if slices.ContainsFunc(hook.Rules, matchesEvictions) {
				for _, namespace := range l.webhookNamespaces(hook) {
					l.addAdmissionCheck(namespace, fmt.Sprintf("the webhook %s may refuse its eviction", hook.Name))
				}
			}
		}
	})
}

// addAdmissionCheck records a check for a namespace, or for all namespaces if that is "".
func (l *loader) addAdmissionCheck(namespace, check string) {
	l.admission[namespace] = append(l.admission[namespace], check)
}

func (l *loader) webhookNamespaces(hook admissionv1.ValidatingWebhook) []string {
	if hook.NamespaceSelector != nil {
		if names, err := l.needs.namespacesOf(hook.NamespaceSelector); err == nil {
			return names
		}
	}
	return []string{""}
}

func limitsPods(name corev1.ResourceName) bool {
	return slices.Contains([]corev1.ResourceName{"pods", "count/pods", "cpu", "memory"}, name) ||
		name != corev1.ResourceRequestsStorage && (strings.HasPrefix(string(name), "requests.") || strings.HasPrefix(string(name), "limits."))
}

func matchesEvictions(rule admissionv1.RuleWithOperations) bool {
	return slices.Contains(rule.Resources, "pods/eviction")
}
