package health

import "k8s.io/client-go/kubernetes/scheme"

const reasonNoStatus = "NoStatus"

var (
	exists         = result(Healthy, "Exists", "exists")
	awaitingStatus = result(Progressing, reasonNoStatus, "its controller has not reported a status yet")
)

func general(s subject) Result {
	if scheme.Scheme.IsGroupRegistered(s.kind.Group) {
		return exists
	}
	if lag, stale := s.unobserved(); stale {
		return lag
	}
	if len(s.at("status")) == 0 {
		if has, err := s.around.HasStatus(s.kind); has || err != nil {
			return awaitingStatus
		}
	}
	if ready := s.conditions().get("Ready"); ready.Type != "" && !ready.isTrue() {
		return ready.as(Progressing)
	}
	return exists
}
