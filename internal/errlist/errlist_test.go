package errlist

import (
	"errors"
	"io/fs"
	"testing"
)

func TestText(t *testing.T) {
	a, b := errors.New("a"), errors.New("b")
	const heading = "%d problems"
	for _, test := range []struct {
		err  error
		want string
	}{
		{Join(nil, a), "a"},
		{Join(a, nil, b), "a\nb"},
		{WithHeading(heading, []error{nil, a}), "a"},
		{WithHeading(heading, []error{a, nil, b}), "2 problems:\n  a\n  b"},
		{WithHeading(heading, []error{Join(a, b), b}), "2 problems:\n  a\n    b\n  b"},
		{Join(WithHeading(heading, []error{a, b}), b), "2 problems:\n  a\n  b\nb"},
	} {
		if got := test.err.Error(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestNoErrorsGiveNil(t *testing.T) {
	for _, err := range []error{Join(), Join(nil, nil), WithHeading("%d problems", []error{nil})} {
		if err != nil {
			t.Errorf("got %#v", err)
		}
	}
}

func TestIsAndAsFindErrorsInNestedLists(t *testing.T) {
	other := errors.New("other")
	err := Join(other, Join(other, &fs.PathError{Err: fs.ErrNotExist}), other)
	if _, ok := errors.AsType[*fs.PathError](err); !ok || !errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		t.Errorf("wrong matches in %q", err)
	}
}
