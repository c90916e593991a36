package sandbox

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// An Interceptor sees a request before the API server does. It returns nil to
// let the request through, or a Fault to handle it.
type Interceptor func(Request) Fault

// A Fault handles a request in the API server's place. It may call server to pass the request on.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Refuse answers with an error status. A 429 asks for a retry after a second.
func Refuse(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status) // the client may have gone
	}
}

// DropReply lets the API server act on the request, then cuts the client off. It is not for watches.
func DropReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Relay sends a response that a Fault has recorded on to the client.
func Relay(answer *httptest.ResponseRecorder, to http.ResponseWriter) {
	maps.Copy(to.Header(), answer.Header())
	to.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(to) // the client may be dead
}

// ExpireWatch ends a watch as the API server does when its resourceVersion is too old.
func ExpireWatch(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure",`+
		`"message":"too old resource version","reason":"Expired","code":410}}`+"\n")
}

// Proxy stands in front of the API server, to record requests and inject faults.
type Proxy struct {
	// Kubeconfig and Config are a cluster admin's, through the proxy.
	Kubeconfig string
	Config     *rest.Config

	server    *httptest.Server
	transport *http.Transport

	mu        sync.Mutex
	requests  []Request
	faulted   []Request
	intercept Interceptor
}

// StartProxy starts a proxy, which the caller closes.
func (s *Sandbox) StartProxy() (*Proxy, error) {
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{
		Kubeconfig: s.path("kubeconfig-" + rand.Text()),
		Config:     rest.CopyConfig(s.Config),
		transport:  &http.Transport{TLSClientConfig: &tls.Config{RootCAs: s.CA.Pool()}, ForceAttemptHTTP2: true},
	}
	upstream := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.slot.address(apiPort)})
	upstream.Transport, upstream.ErrorLog = p.transport, quiet
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := p.record(r); fault != nil {
			fault(w, r, upstream)
		} else {
			upstream.ServeHTTP(w, r)
		}
	}))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{s.CA.Issue("proxy", "127.0.0.1").TLS()}}
	p.server.StartTLS()
	p.Config.Host = p.server.URL
	if err := WriteKubeconfig(p.Kubeconfig, p.Config); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Proxy) record(r *http.Request) Fault {
	seen := parseRequest(r)
	p.mu.Lock()
	p.requests = append(p.requests, seen)
	intercept := p.intercept
	p.mu.Unlock()
	if intercept == nil {
		return nil
	}
	fault := intercept(seen)
	if fault != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faulted = append(p.faulted, seen)
	}
	return fault
}

// Intercept sets the interceptor, or with nil removes it. It is called concurrently, and may block.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Requests returns the requests since the last Reset, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of Requests that may have changed the cluster.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.IsWrite() })
}

// Faulted returns the requests since the last Reset that the interceptor gave a Fault.
// A test checks it to be sure that its fault fired.
func (p *Proxy) Faulted() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.faulted)
}

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.faulted = nil, nil
}

// DropConnections cuts every client off, which ends their watches.
func (p *Proxy) DropConnections() { p.server.CloseClientConnections() }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.Config.Close() // httptest alone would wait for open watches
	p.server.Close()
	p.transport.CloseIdleConnections()
}
