package forecast_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/bigcluster"
)

// BenchmarkForecast sets a drain of every node, reading the file included,
// beside only reading it. It is for profiling: `make bench` times the binary.
func BenchmarkForecast(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprintf("nodes=%d", nodes), func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "snapshot.json"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			if err := bigcluster.Write(file, nodes); err != nil {
				b.Fatal(err)
			}
			measure := func(name string, work func(*testing.B) error) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if _, err := file.Seek(0, io.SeekStart); err != nil {
							b.Fatal(err)
						}
						if err := work(b); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			measure("read", func(*testing.B) error { _, err := cluster.ReadSnapshot(file); return err })
			measure("forecast", func(b *testing.B) error { return drainAll(b, file) })
		})
	}
}

func drainAll(b *testing.B, file io.Reader) error {
	snapshot, err := cluster.ReadSnapshot(file)
	if err != nil {
		return err
	}
	answer, err := forecast.WhatIf(b.Context(), snapshot, forecast.Question{DrainAll: true}, time.Time{})
	if err == nil && answer.Verdict != plan.ForecastSafe {
		err = fmt.Errorf("the verdict is %s: %v %v %v", answer.Verdict, answer.Blockers, answer.Outages, answer.Unchecked)
	}
	return err
}
