package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/policies"
)

// reloadInterval costs no request: ConfigMaps come from a cache, and git has an interval of its own.
const reloadInterval = time.Second

// Policies are what one load gave.
type Policies struct {
	// Set is the last that loaded, or else the built-in policies alone.
	Set *policies.Set
	// Err says why the present configuration is not what Set holds.
	Err        error
	EverLoaded bool
	// Secret names the credentials of the policy repository, if any.
	Secret string
}

// Config says where policies come from, besides the labelled ConfigMaps.
type Config struct {
	// Folders may also be bundles.
	Folders []string
	// Repository has an empty URL if there is none. Its Secret is in the system namespace.
	Repository api.Source
	Interval   time.Duration
}

// Loader follows the controller's policy configuration.
type Loader struct {
	Config
	// Cached has the policy ConfigMaps, and Live the repository's Secret.
	Cached, Live client.Reader
	Poller       *repos.Poller

	current atomic.Pointer[Policies]
	// The rest belongs to Run.
	loaded     string
	repository repository
}

// Current is nil until the first load has ended. Each load gives a new pointer.
func (l *Loader) Current() *Policies { return l.current.Load() }

// ComeFrom reports whether the policies are in the repository at this URL.
func (l *Loader) ComeFrom(url string) bool {
	return l.Repository.URL != "" && repos.Identity(l.Repository.URL) == repos.Identity(url)
}

// Run loads the policies, and again whenever they change, until ctx ends.
func (l *Loader) Run(ctx context.Context, changed func()) {
	for {
		if l.reload(ctx) {
			changed()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(reloadInterval):
		}
	}
}

func (l *Loader) reload(ctx context.Context) bool {
	found := &places{version: sha256.New()}
	err := l.find(ctx, found)
	version := fmt.Sprintf("%x %v", found.version.Sum(nil), err)
	if found.pending || version == l.loaded || ctx.Err() != nil {
		return false
	}
	next := &Policies{EverLoaded: true, Err: err}
	if err == nil {
		next.Set, next.Err = policies.Load(ctx, found.options)
	}
	if next.Err == nil {
		slog.Info("policies loaded", "places", len(found.options.Policies)+len(found.options.Data))
	} else if !l.fallBack(ctx, next) {
		return false
	}
	if ref := l.Repository.SecretRef; ref != nil {
		next.Secret = ref.Name
	}
	l.loaded = version
	l.current.Store(next)
	return true
}

func (l *Loader) fallBack(ctx context.Context, next *Policies) bool {
	slog.Error("the policies do not load, so no change goes ahead by itself", "error", next.Err)
	if last := l.Current(); last != nil {
		next.Set, next.EverLoaded = last.Set, last.EverLoaded
		return true
	}
	builtIn, err := policies.Load(ctx, policies.Options{})
	next.Set, next.EverLoaded = builtIn, false
	return err == nil
}
