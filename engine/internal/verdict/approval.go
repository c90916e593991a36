package verdict

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// approval is what the approved ids have released so far in a sync.
type approval struct {
	released sets.Set[findingKey]
	// sawBlocked says that the person approved a plan whose forecast was blocked.
	sawBlocked bool
}

// findingKey identifies a finding across checks. It has no message, because a message may vary.
type findingKey struct {
	policy string
	object plan.Ref
}

func (a approval) given() bool { return len(a.released) > 0 }

// extend returns an approval that also releases the holds and waits among findings.
func (a approval) extend(findings []plan.Finding, forecastBlocked bool) approval {
	released := a.released.Clone()
	for _, finding := range findings {
		if canStop(finding.Level) {
			released.Insert(findingKey{finding.Policy, finding.Object})
		}
	}
	return approval{released: released, sawBlocked: forecastBlocked}
}

// mark returns a copy of findings, in which Approved is set on those that are released.
func (a approval) mark(findings []plan.Finding) []plan.Finding {
	marked := make([]plan.Finding, len(findings))
	for i, finding := range findings {
		finding.Approved = canStop(finding.Level) && a.released.Has(findingKey{finding.Policy, finding.Object})
		marked[i] = finding
	}
	return marked
}

// approvalID covers what a person is approving, and nothing that changes by
// itself. It is keyed by the cluster's identity, since the content may be secret.
// An id that an earlier release printed must still work, so the hashed text is fixed.
func approvalID(p Plan, check Check, s stops) string {
	lines := sets.New[string]()
	for _, policy := range s.policies {
		lines.Insert(fmt.Sprintf("policy %q", policy))
	}
	for _, node := range s.toApprove {
		item := p.Graph.Item(node)
		lines.Insert(fmt.Sprintf("change %q %q %s %s", item.Ref.Group, item.Ref, item.Action, p.Digests[node]))
	}
	hash := hmac.New(sha256.New, []byte(p.ClusterID))
	fmt.Fprintln(hash, p.Unit, check.SpentApprovals, check.ForecastBlocked, sets.List(lines))
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
