package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

var (
	// ErrBusy means that another run of the unit held its lock for as long as we could wait.
	ErrBusy = errors.New("another run of the unit is under way")
	// ErrLockLost ends a run that could not renew its lock, before another can take it.
	ErrLockLost = errors.New("the unit's Lease could not be renewed, so the run stopped; run it again")
)

const (
	// leaseDuration is how long a run that was killed keeps others out.
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = time.Second
)

// LockRequest asks for a unit's Lease.
type LockRequest struct {
	Unit plan.Unit
	// Patience is how long to wait for another holder.
	Patience time.Duration
	// Waiting is told who that is.
	Waiting func(holder string)
	// Lost is called if the Lease ends before its release.
	Lost func()
}

// Lock takes the Lease, creating the unit's namespace if need be, and renews it until release is called.
func Lock(ctx context.Context, client *cluster.Client, request LockRequest) (release func(), err error) {
	lock, err := newLease(client, request.Unit)
	if err != nil {
		return nil, err
	}
	acquired, done := make(chan struct{}), make(chan struct{})
	holders := make(chan string, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(acquired) },
			OnStoppedLeading: func() {},
			OnNewLeader:      func(holder string) { offer(holders, holder) },
		},
	})
	if err != nil {
		return nil, err
	}
	// The Lease outlives an interrupt, so that the inventory can still be saved.
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(done)
		elector.Run(holding)
		if holding.Err() == nil {
			request.Lost()
		}
	}()
	release = func() { stop(); <-done }

	deadline := time.After(max(request.Patience, retryPeriod))
	for err == nil {
		select {
		case <-acquired:
			return release, nil
		case holder := <-holders:
			if holder != "" && holder != lock.Identity() {
				request.Waiting(holder)
			}
		case err = <-lock.refused:
		case <-deadline:
			if err = lock.lastError(); err == nil {
				err = fmt.Errorf("%w (%s); try again when it has ended", ErrBusy, elector.GetLeader())
			}
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	release()
	return nil, fmt.Errorf("locking %s: %w", request.Unit, err)
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// lease is client-go's LeaseLock, made to report the errors that the elector only logs.
type lease struct {
	*resourcelock.LeaseLock
	client  *cluster.Client
	refused chan error
	last    atomic.Pointer[error]
}

func newLease(client *cluster.Client, unit plan.Unit) (*lease, error) {
	typed, err := coordination.NewForConfig(client.Config())
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only a hint for whoever waits
	return &lease{client: client, refused: make(chan error, 1), LeaseLock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: unit.Namespace, Name: primary.head(unit)},
		Labels:     map[string]string{label: unit.Name},
		Client:     typed,
		LockConfig: resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s pid %d %s", host, os.Getpid(), rand.Text()[:6])},
	}}, nil
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	return record, raw, l.note(err)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(l.LeaseLock.Update(ctx, record))
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.LeaseLock.Create(ctx, record)
	if apierrors.IsNotFound(err) {
		namespace := corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: l.LeaseMeta.Namespace},
		}
		if _, err = l.client.Writer(namespaces, "", namespace.Name).Create(ctx, namespace); err == nil || apierrors.IsAlreadyExists(err) {
			err = l.LeaseLock.Create(ctx, record)
		}
	}
	return l.note(err)
}

func (l *lease) note(err error) error {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsInvalid(err):
		offer(l.refused, err)
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		l.last.Store(nil)
	default:
		l.last.Store(&err)
	}
	return err
}

func (l *lease) lastError() error {
	if err := l.last.Load(); err != nil {
		return *err
	}
	return nil
}
