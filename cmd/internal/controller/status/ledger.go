// Package status keeps a GitSync's status, Events and log lines in step with what
// the controller has found. It writes only when something has changed.
package status

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

const (
	historyLength = 10
	maxUnhealthy  = 20
	maxMessage    = 4096
	// maxNote is the API server's limit for an Event.
	maxNote       = 1024
	maxRecordNote = 256
)

// Obstacle is what keeps a unit from running, or from running the newest commit.
type Obstacle struct {
	Reason  api.Reason
	Message string
}

func (o *Obstacle) Error() string { return o.Message }

// Ledger owns one GitSync's status, and so never reads it back from a cache
// that may lag. It is safe for concurrent use.
type Ledger struct {
	client client.Client
	events events.EventRecorder

	mu sync.Mutex
	// subject has the GitSync's identity alone.
	subject *api.GitSync
	state   State
	// obstacle, where there is one, is shown in place of state.
	obstacle           *Obstacle
	obstacleGeneration int64
	status             api.GitSyncStatus
	written            []byte
	unwritten          bool
}

// NewLedger carries on from the status that a GitSync has.
func NewLedger(c client.Client, recorder events.EventRecorder, sync *api.GitSync) *Ledger {
	l := &Ledger{client: c, events: recorder, status: sync.DeepCopy().Status}
	l.subject = &api.GitSync{ObjectMeta: metav1.ObjectMeta{Namespace: sync.Namespace, Name: sync.Name, UID: sync.UID}}
	l.written, _ = json.Marshal(l.status) // it has just been decoded
	l.state = State{
		Version:   Version{Generation: l.status.ObservedGeneration, Commit: l.status.Accepted.Revision},
		Unhealthy: l.status.UnhealthyObjects(),
	}
	l.state.Reason, l.state.Message = l.status.State()
	if l.status.Plan != nil {
		l.state.Plan, l.state.Commit = &l.status.Plan.Plan, l.status.Plan.Revision
	}
	return l
}

// State returns what the last run found.
func (l *Ledger) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// Accepted returns the last good revision.
func (l *Ledger) Accepted() api.Accepted {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status.Accepted
}

// LastGood returns the accepted commit if it was synced in full, and is of this generation of the spec.
func (l *Ledger) LastGood(generation int64) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if accepted := l.status.Accepted; accepted.Revision != l.status.Revision || accepted.Generation != generation {
		return ""
	}
	return l.status.Revision
}

// Accept notes the last good revision, for the next write.
func (l *Ledger) Accept(accepted api.Accepted) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Accepted = accepted
}

// Record adds to the history, for the next write. A retry that changed nothing is left out.
func (l *Ledger) Record(record api.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	history := l.status.History
	if record.Changes == 0 && len(history) > 0 && history[0].Revision == record.Revision && history[0].Outcome == record.Outcome {
		return
	}
	record.Time, record.Message = metav1.Now(), clip(record.Message, maxRecordNote)
	l.status.History = append([]api.Record{record}, head(history, historyLength-1)...)
}

// Report shows what a run has found.
func (l *Ledger) Report(ctx context.Context, state State) error {
	if state.Plan != nil {
		state.Plan = abridge(state.Plan)
	}
	state.Unhealthy = slices.Clone(head(state.Unhealthy, maxUnhealthy))
	for i := range state.Unhealthy {
		state.Unhealthy[i].Message = clip(state.Unhealthy[i].Message, maxNote)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state.Reason == api.Synced {
		l.status.Revision = state.Commit
	}
	return l.write(ctx)
}

// Obstruct shows an obstacle, or with nil removes it. It also retries a write that failed.
func (l *Ledger) Obstruct(ctx context.Context, obstacle *Obstacle, wanted Version) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := obstacle != nil || l.obstacle != nil
	l.obstacle, l.obstacleGeneration = obstacle, wanted.Generation
	// An out-of-date state must not show through before the coming run reports.
	outdated := obstacle == nil && l.state.Version != wanted
	if outdated || !changed && !l.unwritten {
		return nil
	}
	return l.write(ctx)
}

// Event emits an Event about the GitSync, and logs it.
func (l *Ledger) Event(eventType, reason, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.event(eventType, reason, message)
}

func (l *Ledger) event(eventType, reason, message string) {
	level := slog.LevelInfo
	if eventType == corev1.EventTypeWarning {
		level = slog.LevelWarn
	}
	slog.Log(context.Background(), level, message,
		"gitsync", l.subject.Namespace+"/"+l.subject.Name, "reason", reason, "revision", l.state.Commit)
	l.events.Eventf(l.subject.DeepCopy(), nil, eventType, reason, "Sync", "%s", clip(message, maxNote))
}

func (l *Ledger) write(ctx context.Context) error {
	reason, message, generation := l.shown()
	oldReason, oldMessage := l.status.State()
	l.status.ObservedGeneration, l.status.Plan, l.status.Unhealthy = generation, nil, nil
	if l.state.Plan != nil {
		l.status.Plan = &api.StoredPlan{Plan: *l.state.Plan}
	}
	for _, object := range l.state.Unhealthy {
		l.status.Unhealthy = append(l.status.Unhealthy, api.UnhealthyObject{ObjectHealth: object})
	}
	l.status.Conditions = conditions(&l.status, reason, message, generation, time.Now())
	err := l.patch(ctx)
	l.unwritten = err != nil
	if reason != api.Progressing && (reason != oldReason || message != oldMessage && l.wordsAreNews(reason)) {
		eventType := corev1.EventTypeNormal
		if reason.Condition() == api.Stalled {
			eventType = corev1.EventTypeWarning
		}
		l.event(eventType, string(reason), message)
	}
	return err
}

// wordsAreNews is false for bad health, whose words change often, and for a commit
// that changed nothing, which in a shared repository most units meet at every push.
func (l *Ledger) wordsAreNews(reason api.Reason) bool {
	history := l.status.History
	// A superseded run has had no Event for whatever it wrote.
	idle := reason == api.Synced && len(history) > 0 && history[0].Changes == 0 && (len(history) == 1 || history[1].Outcome != api.Superseded)
	return reason != api.Unhealthy && !idle
}

func (l *Ledger) shown() (reason api.Reason, message string, generation int64) {
	switch o := l.obstacle; {
	case o == nil:
		reason, message, generation = l.state.Reason, l.state.Message, l.state.Generation
	case o.Reason == api.SourceUnavailable && l.state.Generation == l.obstacleGeneration && l.state.Plan != nil:
		// A plan can be approved while git is down, so it stays in view.
		reason, message, generation = l.state.Reason, l.state.Message+" Also: "+o.Message, l.state.Generation
	default:
		reason, message, generation = o.Reason, o.Message, l.obstacleGeneration
	}
	return reason, clip(message, maxMessage), generation
}

func (l *Ledger) patch(ctx context.Context) error {
	encoded, err := json.Marshal(l.status)
	if err != nil || bytes.Equal(encoded, l.written) {
		return err
	}
	// The test keeps a slow write off a GitSync that was deleted and made again.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, l.subject.UID, encoded)
	reply := l.subject.DeepCopy()
	if err := l.client.Status().Patch(ctx, reply, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return client.IgnoreNotFound(err)
	}
	// The recorder folds together Events about the same resourceVersion, whatever they say.
	l.subject.ResourceVersion, l.written = reply.ResourceVersion, encoded
	return nil
}

// Shown returns the reason that the conditions give.
func (l *Ledger) Shown() api.Reason {
	l.mu.Lock()
	defer l.mu.Unlock()
	reason, _ := l.status.State()
	return reason
}

// Unsettle notes that a sync was cut short, so that the last state no longer holds.
func (l *Ledger) Unsettle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Reason, l.state.Message = api.Progressing, "the last sync was cut short"
}
