// Package health judges live objects. A Registry asks the Assessors it was
// given, then the built-in rule for the kind, then a general rule.
package health

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// Status is the health of an object, in one word.
type Status string

// The statuses.
const (
	// Healthy means that the object does what its current spec asks.
	Healthy Status = "Healthy"
	// Progressing means that it does not yet, and may.
	Progressing Status = "Progressing"
	// Degraded means that it reports a failure.
	Degraded Status = "Degraded"
	// Suspended means that it has been paused on purpose.
	Suspended Status = "Suspended"
	// Missing means that it does not exist.
	Missing Status = "Missing"
	// Unknown means that it could not be read or judged.
	Unknown Status = "Unknown"
)

// OK reports whether the status lets dependents go ahead.
func (s Status) OK() bool { return s == Healthy || s == Suspended }

// Result is the health of an object, and why.
type Result struct {
	Status Status
	// Reason is a CamelCase word, for programs.
	Reason string
	// Message is for people.
	Message string
	// Final is set on a failure that waiting will not fix.
	Final bool
	// Failing is set on a Progressing workload if one of its pods has failed, and is not merely starting.
	Failing bool
}

// Assessor judges the kinds it knows. It must be safe for concurrent use and
// must not block: it is asked on every change to an object that is awaited.
type Assessor interface {
	// Name identifies the assessor in the message when it fails.
	Name() string
	// Assess returns the zero Result to leave the object to the next assessor.
	// An error makes the object Unknown.
	Assess(ctx context.Context, live *Live) (Result, error)
}

// Live is an object as a cluster reported it. It cannot be made from a manifest.
type Live struct {
	object *cluster.Object
	now    time.Time
}

// Object returns the object's fields. They are shared, and must not be changed.
func (l *Live) Object() *unstructured.Unstructured { return l.object.Content() }

// Now is the moment at which the object is being judged.
func (l *Live) Now() time.Time { return l.now }

func result(status Status, reason, format string, args ...any) Result {
	return Result{Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (r Result) final() Result {
	r.Final = true
	return r
}

// withClause appends a clause to the message.
func (r Result) withClause(clause string) Result {
	if r.Message != "" && clause != "" {
		r.Message += "; "
	}
	r.Message += clause
	return r
}
