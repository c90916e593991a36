package renderpool

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/gitopsctl/gitopsctl/sources"
)

func TestAnErrorKeepsItsKindAcrossTheConnection(t *testing.T) {
	for _, sent := range []error{
		errors.New("bad YAML"),
		fmt.Errorf("offline: %w", sources.ErrUnavailable),
		fmt.Errorf("a plug-in: %w", errors.ErrUnsupported),
		errors.Join(sources.ErrUnavailable, errors.ErrUnsupported),
	} {
		var (
			wire   bytes.Buffer
			answer result
		)
		if err := errors.Join(send(&wire, packResult(nil, sent)), receive(&wire, &answer)); err != nil {
			t.Fatal(err)
		}
		_, got := answer.unpack()
		if got == nil || got.Error() != sent.Error() {
			t.Fatalf("got %v, want %v", got, sent)
		}
		for _, kind := range []error{sources.ErrUnavailable, errors.ErrUnsupported} {
			if errors.Is(got, kind) != errors.Is(sent, kind) {
				t.Errorf("%q: matching %q changes on the way", sent, kind)
			}
		}
	}
}
