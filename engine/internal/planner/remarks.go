package planner

import (
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// The names under which the engine's own findings appear.
const (
	sourcePolicy = "source"
	enginePolicy = "engine"
)

// remarks are the findings and notes that a stage adds to the plan.
type remarks struct {
	findings []plan.Finding
	notes    []string
}

// warn adds warnings about an object, or about the whole plan if ref is zero.
func (r *remarks) warn(ref plan.Ref, messages ...string) {
	for _, message := range messages {
		r.findings = append(r.findings, plan.Finding{Policy: enginePolicy, Level: plan.Warn, Object: ref, Message: message})
	}
}

func (r *remarks) note(text string) { r.notes = append(r.notes, text) }

func (r remarks) plus(more remarks) remarks {
	return remarks{findings: slices.Concat(r.findings, more.findings), notes: slices.Concat(r.notes, more.notes)}
}
