package english

import "testing"

func TestWording(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Count(0, "pod"), "0 pods"},
		{Count(1, "pod"), "1 pod"},
		{First(2, nil), "none"},
		{First(2, []string{"a", "b"}), "a, b"},
		{First(2, []string{"a", "b", "c"}), "a, b and 1 more"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
