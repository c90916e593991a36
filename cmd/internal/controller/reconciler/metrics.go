package reconciler

import (
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

var (
	syncs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "gitopsctl_syncs_total", Help: "Syncs that have ended, by outcome.",
	}, []string{"outcome"})
	syncDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "gitopsctl_sync_duration_seconds", Help: "How long syncs took, waits included.",
		Buckets: prometheus.ExponentialBuckets(0.05, 3, 10),
	})
	// The labels avoid "namespace", which Prometheus sets to the controller's own.
	repairs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "gitopsctl_drift_repairs_total", Help: "Objects put back after something else changed them.",
	}, []string{"gitsync_namespace", "gitsync"})
	stateMetric = prometheus.NewDesc("gitopsctl_gitsync_state", "1 for the reason that a GitSync's conditions give.",
		[]string{"gitsync_namespace", "gitsync", "reason"}, nil)
	policiesMetric = prometheus.NewDesc("gitopsctl_policies_broken", "1 while the configured policies do not load.", nil, nil)
)

func registerMetrics(r *reconciler) {
	metrics.Registry.MustRegister(syncs, syncDuration, repairs, prometheus.CollectorFunc(r.collect))
}

// collect reports nothing on a standby, so each series has one source.
func (r *reconciler) collect(out chan<- prometheus.Metric) {
	for _, u := range r.allUnits() {
		if reason := u.ledger.Shown(); reason != "" {
			out <- prometheus.MustNewConstMetric(stateMetric, prometheus.GaugeValue, 1, u.name.Namespace, u.name.Name, string(reason))
		}
	}
	if policies := r.Policies.Current(); policies != nil {
		broken := 0.0
		if policies.Err != nil {
			broken = 1
		}
		out <- prometheus.MustNewConstMetric(policiesMetric, prometheus.GaugeValue, broken)
	}
}

func forgetMetrics(name plan.Unit) { repairs.DeleteLabelValues(name.Namespace, name.Name) }
