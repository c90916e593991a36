package gitrepo

import "testing"

func TestNoProxy(t *testing.T) {
	for _, test := range []struct {
		noProxy, address string
		direct           bool
	}{
		{"", "git.example.com:443", false},
		{"*", "git.example.com:443", true},
		{"example.org, Example.com", "GIT.example.com:443", true},
		{"example.org example.com", "example.com:22", true},
		{".example.com", "example.com:443", true},
		{"*.example.com", "git.example.com:443", true},
		{"example.com", "notexample.com:443", false},
		{"example.com:22", "example.com:22", true},
		{"example.com:22", "example.com:443", false},
		{"192.0.2.0/24", "192.0.2.7:443", true},
		{"192.0.2.0/24", "198.51.100.7:443", false},
		{"2001:db8::1", "[2001:db8::1]:22", true},
		{"example.com", "127.0.0.1:443", false},
		{"", "localhost:443", false},
		{"localhost", "localhost:443", true},
		{"127.0.0.0/8", "127.0.0.1:443", true},
		{"*", "[::1]:443", true},
	} {
		via, err := Credentials{Proxy: "socks5://proxy.example.net:1080", NoProxy: test.noProxy}.proxyFor(test.address)
		if err != nil || (via == nil) != test.direct {
			t.Errorf("with noProxy %q, %s goes through %v (%v)", test.noProxy, test.address, via, err)
		}
	}
}
