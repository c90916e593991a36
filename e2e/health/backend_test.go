package health_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	catalogAPI  = "servicecatalog.k8s.io/v1beta1"
	brokersPath = "/apis/" + catalogAPI + "/clusterservicebrokers"
)

// backend is an aggregated API server that can hold one ClusterServiceBroker.
type backend struct {
	hanging atomic.Bool
	// ours counts the requests from gitopsctl; the control plane sends its own.
	ours atomic.Int32

	mu     sync.Mutex
	broker *unstructured.Unstructured
}

// startBackend listens where the API server dials: on the Service's cluster IP, which the sandbox keeps on loopback.
func startBackend(t *testing.T, c *sandboxtest.Cluster) *backend {
	t.Helper()
	ip := c.Kubectl(t, "get", "service/catalog", "-n", "catalog", "-o", "jsonpath={.spec.clusterIP}")
	listener, err := tls.Listen("tcp", net.JoinHostPort(ip, "8443"), &tls.Config{Certificates: []tls.Certificate{c.CA.Issue("catalog", ip).TLS()}})
	if err != nil {
		t.Fatal(err)
	}
	b := &backend{}
	server := &http.Server{Handler: b, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // It ends with the error of Close.
	t.Cleanup(func() { _ = server.Close() })
	return b
}

func (b *backend) holdsBroker() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.broker != nil
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.UserAgent(), "gitopsctl") {
		b.ours.Add(1)
	}
	body, _ := io.ReadAll(r.Body)
	if b.hanging.Load() {
		<-r.Context().Done()
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	reply := b.answer(r, body)
	if reply == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // A client that has gone needs no reply.
}

func (b *backend) answer(r *http.Request, body []byte) any {
	switch path := r.URL.Path; {
	case path == "/apis/"+catalogAPI:
		return metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: catalogAPI,
			APIResources: []metav1.APIResource{{Name: "clusterservicebrokers", Kind: "ClusterServiceBroker", Verbs: []string{"get", "list", "patch", "delete"}}},
		}
	case path == brokersPath:
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": catalogAPI, "kind": "ClusterServiceBrokerList"}}
		if b.broker != nil {
			list.Items = append(list.Items, *b.broker)
		}
		return list
	case path != brokersPath+"/databases":
		return nil
	case r.Method == http.MethodPatch:
		applied := &unstructured.Unstructured{}
		if yaml.Unmarshal(body, &applied.Object) != nil {
			return nil
		}
		applied.SetUID("databases")
		applied.SetResourceVersion("1")
		if !r.URL.Query().Has("dryRun") {
			b.broker = applied
		}
		return applied
	case b.broker == nil:
		return nil
	}
	broker := b.broker
	if r.Method == http.MethodDelete {
		b.broker = nil
	}
	return broker
}
