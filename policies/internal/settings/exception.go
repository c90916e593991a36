package settings

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Exception lowers a policy's findings about some objects to warnings.
type Exception struct {
	Policy string `json:"policy"`
	// Object holds patterns, in which * stands for any text. An empty one matches all.
	Object  plan.Ref `json:"object"`
	Reason  string   `json:"reason"`
	Expires Expiry   `json:"expires"`
}

// Expiry is the moment from which an exception no longer counts; zero for never.
type Expiry struct{ time.Time }

// UnmarshalJSON takes an RFC 3339 time, or a date for the start of that day in UTC.
func (e *Expiry) UnmarshalJSON(text []byte) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if e.Time, err = time.Parse(layout, strings.Trim(string(text), `"`)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("expires: %s is not a date; write it as 2030-01-31 or 2030-01-31T18:00:00+01:00", text)
}

func (e Exception) validate() error {
	switch {
	case e.Policy == "":
		return errors.New("name the policy that it is an exception to")
	case strings.TrimSpace(e.Reason) == "":
		return errors.New("give a reason, which the plan will show")
	}
	for _, pattern := range parts(e.Object) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid pattern", pattern)
		}
	}
	return nil
}

func (e Exception) covers(finding plan.Finding, now time.Time) bool {
	if e.Policy != finding.Policy || !e.Expires.IsZero() && !now.Before(e.Expires.Time) {
		return false
	}
	// Even "*" is about objects, and not about the plan as a whole.
	if finding.Object == (plan.Ref{}) {
		return e.Object == plan.Ref{}
	}
	return slices.EqualFunc(parts(e.Object), parts(finding.Object), func(pattern, value string) bool {
		matched, _ := path.Match(pattern, value) // validate has checked the pattern
		return pattern == "" || matched
	})
}

func parts(ref plan.Ref) []string { return []string{ref.Group, ref.Kind, ref.Namespace, ref.Name} }

// Except lowers a finding to a warning, with the reason, if an exception covers it.
func (s Settings) Except(finding plan.Finding, now time.Time) plan.Finding {
	for _, exception := range s.Exceptions {
		if exception.covers(finding, now) {
			finding.Level, finding.Exception = plan.Warn, exception.Reason
			break
		}
	}
	return finding
}
