package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/install"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/links"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/runner"
)

type controllerFlags struct {
	plannerFlags
	policySecret, site string
	logLevel           slog.Level
}

func (a *app) controllerCommand() *cobra.Command {
	var f controllerFlags
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Keep the cluster in step with its GitSyncs",
		Long: "Reconciles GitSync objects until it is interrupted, and logs JSON to standard error. It runs in\n" +
			"the cluster, as install sets it up, or outside with a kubeconfig. ConfigMaps in gitops-system\n" +
			"with the label " + api.PolicyLabel + " are always read as policies.",
		Example: "  gitopsctl controller\n  gitopsctl controller --shard east --policy ./policies --metrics-address :8080",
		Args:    func(cmd *cobra.Command, args []string) error { return a.logFatal(cobra.NoArgs(cmd, args)) },
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.logFatal(a.runController(cmd.Context(), &f)) },
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return a.logFatal(fmt.Errorf("%w; see 'gitopsctl controller --help'", err))
	})
	f.register(cmd.Flags())
	return cmd
}

// logFatal reports the error that ends the controller as JSON, like every other line of its log.
func (a *app) logFatal(err error) error {
	if err == nil {
		return nil
	}
	slog.New(slog.NewJSONHandler(a.stderr, nil)).Error("the controller has stopped", "error", err.Error())
	return exitError
}

func (a *app) runController(ctx context.Context, f *controllerFlags) error {
	slog.SetDefault(slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: f.logLevel})))
	if err := f.complete(); err != nil {
		return err
	}
	pool, err := f.workers.newPool(f.options.Concurrency + runner.ReservedSlots)
	if err != nil {
		return err
	}
	defer pool.Close()
	// The workers of a controller live long, so their memory counts for more than it does for a command.
	pool.GCPercent = 150
	defer keepHeapTight()()
	pullRequestPool, err := f.workers.newPool(1)
	if err != nil {
		return err
	}
	defer pullRequestPool.Close()
	f.options.OpenSource, f.options.OpenPullRequest = pool.Open, pullRequestPool.Open
	f.options.MatchSource, f.options.Renders = pool.Matches, pool.Renders
	config, err := f.cluster.restConfig()
	if err != nil {
		return err
	}
	return controller.Run(ctx, config, f.options)
}

func (f *controllerFlags) register(flags *pflag.FlagSet) {
	f.cluster.registerConnection(flags)
	f.plannerFlags.register(flags)
	o := &f.options
	flags.StringVar(&o.Shard, "shard", "", "take the GitSyncs whose "+api.ShardLabel+" label is `NAME` (default those without it)")
	flags.IntVar(&o.Concurrency, "concurrency", 4, "how many units render, plan or write at once")
	flags.DurationVar(&o.LeaseDuration, "lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
	flags.StringVar(&o.Policies.Repository.URL, "policy-url", "", "a git repository of policies, which no GitSync may also use")
	flags.StringVar(&o.Policies.Repository.Ref, "policy-ref", "", "the branch, tag, commit or semver range of --policy-url")
	flags.StringVar(&o.Policies.Repository.Path, "policy-path", "", "the folder within --policy-url")
	flags.StringVar(&f.policySecret, "policy-secret", "", "the `NAME` of the Secret in gitops-system with the credentials for --policy-url")
	flags.DurationVar(&o.Policies.Interval, "policy-interval", time.Minute, "how often --policy-url is polled")
	flags.StringVar(&o.MetricsAddress, "metrics-address", "", "serve /metrics at `HOST:PORT`")
	flags.StringVar(&o.ProbeAddress, "probe-address", "", "serve /healthz and /readyz at `HOST:PORT`")
	flags.StringVar(&o.WebhookAddress, "webhook-address", "", "take the git host's webhooks at `HOST:PORT`")
	flags.StringArrayVar((*[]string)(&o.Hosts), "allow-host", nil, "let Notifiers and spec.forge reach only this `HOST`, which may have * in it (repeatable; default any)")
	flags.StringVar(&f.site, "ui-url", "", "the `URL` of gitopsctl ui, for notifications and commit statuses to link to")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the `LEVEL` to log from: debug, info, warn or error")
}

func (f *controllerFlags) complete() (err error) {
	o := &f.options
	repository := &o.Policies.Repository
	if f.policySecret != "" {
		repository.SecretRef = &api.SecretRef{Name: f.policySecret}
	}
	switch {
	case o.Concurrency < 1:
		return errors.New("--concurrency must be at least 1")
	case o.LeaseDuration < 2*time.Second:
		return errors.New("--lease-duration must be at least 2s")
	case o.Policies.Interval < time.Second:
		return errors.New("--policy-interval must be at least 1s")
	case repository.URL == "" && *repository != api.Source{}:
		return errors.New("--policy-ref, --policy-path and --policy-secret need --policy-url")
	}
	if f.site != "" {
		if o.Site, err = links.ParseSite(f.site); err != nil {
			return fmt.Errorf("--ui-url: %w", err)
		}
	}
	if err := o.Hosts.Validate(); err != nil {
		return fmt.Errorf("--allow-host: %w", err)
	}
	return cmp.Or(f.plannerFlags.complete(), install.CheckShard(o.Shard))
}
