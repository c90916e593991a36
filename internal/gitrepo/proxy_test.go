package gitrepo_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

// A handshake reads a client's request for a tunnel and answers it. It returns the address, or "" to refuse.
type handshake func(*bufio.Reader, io.Writer) string

func httpHandshake(from *bufio.Reader, to io.Writer) string {
	request, err := http.ReadRequest(from)
	if err != nil || request.Header.Get("Proxy-Authorization") != "Basic bWU6cF5zcw==" { // me:p^ss
		fmt.Fprint(to, "HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
		return ""
	}
	fmt.Fprint(to, "HTTP/1.1 200 OK\r\n\r\n")
	return request.Host
}

func socksHandshake(from *bufio.Reader, to io.Writer) string {
	read := func(n byte) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(from, data)
		return data
	}
	read(read(2)[1]) // the ways to authenticate
	_, _ = to.Write([]byte{5, 0})
	request := read(10) // to an IPv4 address
	_, _ = to.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	return fmt.Sprint(net.IP(request[4:8]), ":", binary.BigEndian.Uint16(request[8:]))
}

// startProxy starts a proxy that leads only to one server, and counts its tunnels.
func startProxy(t *testing.T, server *gittest.Server, greet handshake) (address string, tunnels *atomic.Int32) {
	target, err := url.Parse(server.URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	tunnels = new(atomic.Int32)
	tunnel := func(client net.Conn) {
		defer client.Close()
		reader := bufio.NewReader(client)
		if greet(reader, client) != target.Host {
			return
		}
		upstream, err := net.Dial("tcp", target.Host)
		if err != nil {
			return
		}
		defer upstream.Close()
		tunnels.Add(1)
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, reader)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go tunnel(client)
		}
	}()
	return listener.Addr().String(), tunnels
}

func TestProxies(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	for _, server := range []*gittest.Server{origin.ServeHTTPS(t, gittest.Access{}), origin.ServeSSH(t)} {
		via := func(proxy, noProxy string) *gitrepo.Repo {
			return isolated(t, server.URL, gitrepo.Credentials{CA: server.CA, SSHKey: server.SSHKey, KnownHosts: server.KnownHosts, Proxy: proxy, NoProxy: noProxy})
		}
		socks, socksTunnels := startProxy(t, server, socksHandshake)
		connect, connectTunnels := startProxy(t, server, httpHandshake)
		fromFlux, err := gitrepo.ProxyFromSecret(secret{"address": []byte("http://" + connect), "username": []byte("me"), "password": []byte("p^ss")})
		must(t, err)

		checkout(t, via("socks5://"+socks, ""), "")
		checkout(t, via(fromFlux, ""), "")
		if socksTunnels.Load() == 0 || connectTunnels.Load() == 0 {
			t.Errorf("%s was reached directly", server.URL)
		}
		wrong := "http://me:hunter2@" + connect
		checkout(t, via(wrong, "example.com,127.0.0.1"), "")
		_, err = via(wrong, "example.com").Checkout(t.Context(), "")
		wantError(t, err, "Proxy Authentication Required")
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}
