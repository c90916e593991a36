package policies

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

// assessor is a package under gitopsctl.health.
type assessor struct {
	*kindRule
	// timedOutAt is when it last ran out of time.
	timedOutAt atomic.Pointer[time.Time]
}

// skipAfterTimeout is how long an assessor is skipped after it has run out of time. Otherwise an endless rule would use
// up the whole limit for each object.
const skipAfterTimeout = time.Minute

type assessorInput struct {
	Object plan.Manifest `json:"object"`
	Now    time.Time     `json:"now"`
}

type assessorResult struct {
	Status  health.Status `json:"status"`
	Reason  string        `json:"reason"`
	Message string        `json:"message"`
	Final   bool          `json:"final"`
}

func (s *Set) addAssessor(ctx context.Context, pkg *program.Package) ([]*program.Query, error) {
	rule, err := s.newKindRule(ctx, pkg, "assessor")
	if rule == nil {
		return nil, err
	}
	s.assessors = append(s.assessors, &assessor{kindRule: rule})
	return []*program.Query{rule.query}, nil
}

func (a *assessor) Assess(ctx context.Context, live *health.Live) (health.Result, error) {
	object := live.Object()
	if !a.covers(object.GroupVersionKind().GroupKind()) {
		return health.Result{}, nil
	}
	if timedOutAt := a.timedOutAt.Load(); timedOutAt != nil && time.Since(*timedOutAt) < skipAfterTimeout {
		return health.Result{}, fmt.Errorf("it %w a moment ago, and is not asked again for a minute", errOutOfTime)
	}
	var result *assessorResult
	input := assessorInput{Object: redact.Object(object.Object), Now: live.Now()}
	err := a.set.evalInto(ctx, a.query, input, input.Now, &result)
	if errors.Is(err, errOutOfTime) {
		a.timedOutAt.Store(new(time.Now()))
	}
	if err != nil || result == nil {
		return health.Result{}, err
	}
	if result.Status == "" {
		return health.Result{}, wrongShape(a.query.Package, resultRule, errors.New(`it has no "status"`))
	}
	return health.Result{Status: result.Status, Reason: result.Reason, Message: result.Message, Final: result.Final}, nil
}
