package health

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/related"
)

func customResourceDefinition(s subject) Result {
	all := s.conditions()
	if names := all.get("NamesAccepted"); names.isFalse() {
		if !stillRequestsName(s.at("spec.names"), names.Message) {
			return s.notObserved()
		}
		return names.as(Degraded).final()
	}
	if schema := all.get("NonStructuralSchema"); schema.isTrue() {
		return schema.as(Degraded)
	}
	if !all.get("Established").isTrue() {
		return result(Progressing, "Installing", "is not established yet")
	}
	return result(Healthy, "Established", "is established")
}

var nameInUse = regexp.MustCompile(`"([^"]+)" is already in use`)

// stillRequestsName reports whether the spec still asks for a name that the conflict message quotes. If it does
// not, the condition is about an older spec.
func stillRequestsName(names fields, conflict string) bool {
	matches := nameInUse.FindAllStringSubmatch(conflict, -1)
	asked := slices.Concat(names.items("shortNames"), []any{names["plural"], names["singular"], names["kind"], names["listKind"]})
	return len(matches) == 0 || slices.ContainsFunc(matches, func(match []string) bool { return slices.Contains(asked, any(match[1])) })
}

// apiService makes three checks: the Available condition, a serving endpoint, and an answer to discovery. Each can
// pass without the others, because the condition lags and a backend can answer before it is ready.
func apiService(s subject) Result {
	available := s.conditions().get("Available")
	switch {
	case available.Type == "":
		return result(Progressing, reasonNoStatus, "the API server has not checked it yet")
	case !available.isTrue():
		return available.as(Progressing)
	case !s.has("spec.service"):
		return result(Healthy, "Local", "is served by the API server itself")
	}

	verdict := result(Healthy, reasonAvailable, "is available")
	checking := result(Progressing, "Checking", "is Available; checking its backend")
	switch serving, err := backendServes(s); {
	case errors.Is(err, related.ErrPending):
		return checking
	case errors.Is(err, related.ErrNotSaved):
		verdict = verdict.withClause(unchecked("its backend's endpoints", err))
	case err != nil:
		return result(Unknown, "BackendUnreadable", "is Available").withClause(unchecked("its backend's endpoints", err))
	case !serving:
		return result(Progressing, "BackendNotReady", "is Available, but its backend is not ready")
	}

	api := schema.GroupVersion{Group: s.text("spec.group"), Version: s.text("spec.version")}
	switch err := s.related.Probe(api); {
	case errors.Is(err, related.ErrPending):
		return checking
	case errors.Is(err, related.ErrNotSaved):
		return verdict.withClause(unchecked("whether it answers discovery", err))
	case err != nil:
		return result(Progressing, "DiscoveryFailed", "is Available, but /apis/%s does not answer: %v", api, err)
	}
	return verdict
}

func backendOf(s subject) (namespace, name string) {
	return s.text("spec.service.namespace"), s.text("spec.service.name")
}

func backendServes(s subject) (bool, error) {
	endpoints, err := s.related.EndpointSlices(backendOf(s))
	if err != nil {
		return false, err
	}
	for _, slice := range endpoints {
		if slices.ContainsFunc(slice.Endpoints, isServing) {
			return true, nil
		}
	}
	if len(endpoints) > 0 {
		return false, nil
	}
	service, err := s.related.Service(backendOf(s))
	return service != nil && service.Spec.Type == corev1.ServiceTypeExternalName, err
}

// isServing prefers the Serving condition, because publishNotReadyAddresses makes every endpoint Ready.
func isServing(endpoint discoveryv1.Endpoint) bool {
	state := endpoint.Conditions
	if state.Terminating != nil && *state.Terminating {
		return false
	}
	if state.Serving != nil {
		return *state.Serving
	}
	return state.Ready == nil || *state.Ready
}

// backendCause follows an APIService through its Service to the pods.
func backendCause(s subject) cause {
	namespace, name := backendOf(s)
	if name == "" {
		return cause{}
	}
	title := "Service " + namespace + "/" + name
	service, err := s.related.Service(namespace, name)
	switch {
	case err != nil:
		return cause{text: unchecked(title, err)}
	case service == nil:
		return cause{reason: "ServiceNotFound", text: title + " does not exist"}
	case len(service.Spec.Selector) == 0:
		return cause{}
	}
	pods, err := s.related.LabelledPods(namespace, service.Spec.Selector)
	if err != nil {
		return cause{text: unchecked("the pods behind "+title, err)}
	}
	if len(pods) == 0 {
		return cause{reason: "NoPods", text: title + " selects no pod"}
	}
	var names []string
	for _, p := range pods {
		if ready(p.Status) {
			names = append(names, p.Name)
		}
	}
	if len(names) > 0 {
		return cause{text: title + " leads to ready pods: " + strings.Join(names[:min(len(names), maxCauses)], ", ")}
	}
	found := podsCause(s, pods)
	if found.reason == "" {
		found = cause{reason: "BackendNotReady", text: "pod " + pods[0].Name + " is not ready"}
	}
	// A pod's failure is final only for its own workload, so it is not final for the APIService.
	return cause{reason: found.reason, text: title + " has no ready pod: " + found.text}
}
