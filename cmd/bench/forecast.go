package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/bigcluster"
)

// forecastRow measures a drain of every node, from a snapshot, beside the mere decoding of that snapshot.
func (b *bench) forecastRow(ctx context.Context) error {
	large, small := filepath.Join(b.dir, "large.json"), filepath.Join(b.dir, "small.json")
	self, err := os.Executable()
	if err := errlist.Join(err, writeSnapshot(large, b.nodes), writeSnapshot(small, b.nodes/10)); err != nil {
		return err
	}
	turn := func(name string, command ...string) func() error {
		return func() error {
			p, err := start(ctx, b.dir, "", command...)
			if err != nil {
				return err
			}
			s, err := p.finish()
			b.results.add(name, s)
			return err
		}
	}
	largeName, smallName := fmt.Sprintf("forecast: %d nodes", b.nodes), fmt.Sprintf("forecast: %d nodes", b.nodes/10)
	decodeName := fmt.Sprintf("decode: %d nodes", b.nodes)
	err = b.alternate(
		turn(largeName, b.binary, "forecast", "--drain-all", "--snapshot", large),
		turn(smallName, b.binary, "forecast", "--drain-all", "--snapshot", small),
		turn(decodeName, self, peerCommand, "decode", large))
	if err != nil {
		return err
	}
	r := &b.results
	r.atMost("forecast: times as long as decoding", r.timeRatio(largeName, decodeName), 3)
	r.atMost("forecast: 10x the nodes: times as long", r.timeRatio(largeName, smallName), 12)
	r.atMost("forecast: peak MiB", r.summary(largeName).peakMiB, 2048)
	return nil
}

func writeSnapshot(path string, nodes int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errlist.Join(bigcluster.Write(file, nodes), file.Close())
}
