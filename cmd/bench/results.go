package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
)

// A sample is what one run cost.
type sample struct {
	seconds, peakMiB float64
	// cpuSeconds is the time of the program and its workers, without the control plane's.
	cpuSeconds float64
	// writes counts writes to the unit's objects. Dry runs, Leases and the inventory are left out.
	requests, writes float64
}

type results struct {
	names   []string
	samples map[string][]sample
	targets []string
}

func (r *results) add(name string, s sample) {
	fmt.Fprintf(os.Stderr, "%s: %.3f s\n", name, s.seconds)
	if r.samples == nil {
		r.samples = map[string][]sample{}
	}
	if r.samples[name] == nil {
		r.names = append(r.names, name)
	}
	r.samples[name] = append(r.samples[name], s)
}

func (r *results) sorted(name string, figure func(sample) float64) []float64 {
	var values []float64
	for _, s := range r.samples[name] {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	return values
}

// summary returns the median of each figure. For requests and writes it returns the maximum, because their limits apply to every run.
func (r *results) summary(name string) sample {
	median := func(figure func(sample) float64) float64 {
		values := r.sorted(name, figure)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		seconds:    median(func(s sample) float64 { return s.seconds }),
		cpuSeconds: median(func(s sample) float64 { return s.cpuSeconds }),
		peakMiB:    median(func(s sample) float64 { return s.peakMiB }),
		requests:   slices.Max(r.sorted(name, func(s sample) float64 { return s.requests })),
		writes:     slices.Max(r.sorted(name, func(s sample) float64 { return s.writes })),
	}
}

// timeRatio returns a's median time divided by b's.
func (r *results) timeRatio(a, b string) float64 { return r.summary(a).seconds / r.summary(b).seconds }

func (r *results) atLeast(what string, got, want float64) {
	r.target(what, got, "at least", want, got >= want)
}

func (r *results) atMost(what string, got, want float64) {
	r.target(what, got, "at most", want, got <= want)
}

func (r *results) target(what string, got float64, bound string, want float64, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	r.targets = append(r.targets, fmt.Sprintf("%s\t%.2f\t%s %g\t%s", what, got, bound, want, verdict))
}

func (r *results) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "WORK\tSECONDS\tRANGE\tREQUESTS\tWRITES\tCPU SECONDS\tPEAK MiB")
	for _, name := range r.names {
		m, times := r.summary(name), r.sorted(name, func(s sample) float64 { return s.seconds })
		process := "-\t-" // the sample covers only part of a process's life
		if m.peakMiB > 0 {
			process = fmt.Sprintf("%.2f\t%.0f", m.cpuSeconds, m.peakMiB)
		}
		fmt.Fprintf(w, "%s\t%.3f\t%.3f-%.3f\t%.0f\t%.0f\t%s\n", name, m.seconds, times[0], times[len(times)-1], m.requests, m.writes, process)
	}
	fmt.Fprintln(w, "\nTARGET\tMEASURED\tWANTED")
	for _, line := range r.targets {
		fmt.Fprintln(w, line)
	}
	return w.Flush()
}
