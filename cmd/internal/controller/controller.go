// Package controller puts the in-cluster side together: the manager, leader
// election, the reconciler, and the servers for metrics, probes and webhooks.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/install"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/reconciler"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/webhook"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/sources"
)

// Options are the controller's flags. An empty address opens no port.
type Options struct {
	Shard                                        string
	ClusterName                                  string
	Concurrency                                  int
	LeaseDuration                                time.Duration
	RemoteBases                                  bool
	Policies                                     gate.Config
	MetricsAddress, ProbeAddress, WebhookAddress string
	// OpenSource opens every source that the controller renders.
	OpenSource func(location string, options sources.Options) (sources.Source, error)
}

// Run reconciles until ctx ends, or leadership is lost. It logs to slog's default logger.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	config = rest.CopyConfig(config)
	// Concurrency is bounded, and the server's fairness queues do the rest.
	config.QPS = -1
	connection, err := cluster.Connect(config)
	if err != nil {
		return err
	}
	if _, err := connection.Resource(ctx, api.GroupVersion.WithKind("GitSync")); meta.IsNoMatchError(err) {
		return ErrNotInstalled
	} else if err != nil {
		return err
	}
	base, err := engine.New(config, engine.Options{})
	if err != nil {
		return err
	}
	mgr, err := newManager(config, options)
	if err != nil {
		return err
	}
	poller := repos.NewPoller(ctx)
	err = errors.Join(addServers(ctx, mgr, options), reconciler.Add(ctx, mgr, reconciler.Config{
		Engine: base, Cluster: connection, Poller: poller, OpenSource: options.OpenSource,
		Policies: &gate.Loader{Config: options.Policies, Cached: mgr.GetClient(), Live: mgr.GetAPIReader(), Poller: poller},
		Shard:    options.Shard, ClusterName: options.ClusterName, Concurrency: options.Concurrency, RemoteBases: options.RemoteBases,
	}))
	if err != nil {
		return err
	}
	slog.Info("standing for election", "lease", install.ControllerName(options.Shard))
	return mgr.Start(ctx)
}

func newManager(config *rest.Config, options Options) (manager.Manager, error) {
	policyMaps, err := labels.Parse(api.PolicyLabel)
	if err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme: api.NewScheme(),
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			// No other Secret or ConfigMap is ever kept in memory.
			ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: {Label: policyMaps, Namespaces: map[string]cache.Config{api.SystemNamespace: {}}},
				&corev1.Secret{}:    {Field: fields.OneTermEqualSelector("metadata.name", webhook.SecretName)},
			},
		},
		LeaderElection:                true,
		LeaderElectionNamespace:       api.SystemNamespace,
		LeaderElectionID:              install.ControllerName(options.Shard),
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaseDuration,
		RenewDeadline:                 new(options.LeaseDuration * 2 / 3),
		RetryPeriod:                   new(options.LeaseDuration * 2 / 15),
		Metrics:                       metrics.Options{BindAddress: cmp.Or(options.MetricsAddress, "0")},
		HealthProbeBindAddress:        options.ProbeAddress,
	})
}

// addServers makes a standby ready too: it takes webhooks.
func addServers(ctx context.Context, mgr manager.Manager, options Options) error {
	synced := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches have not synced")
		}
		return nil
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", synced)); err != nil || options.WebhookAddress == "" {
		return err
	}
	if _, err := mgr.GetCache().GetInformer(ctx, &corev1.Secret{}); err != nil {
		return fmt.Errorf("watching the webhook Secrets: %w", err)
	}
	return mgr.Add(&manager.Server{Name: "webhook", ShutdownTimeout: new(5 * time.Second), Server: &http.Server{
		Addr: options.WebhookAddress, Handler: webhook.Handler(mgr.GetClient()),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute,
	}})
}
