package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestPagedLists(t *testing.T) {
	// With these flags the API server expires a continue token within seconds.
	server := sandboxtest.New(t, sandbox.Options{NoControllers: true, APIServerArgs: []string{"--watch-cache=false", "--etcd-compaction-interval=2s"}})
	// By storage key "z-b/x" comes before "z/x", though the namespace "z" comes before "z-b".
	// No other ConfigMap comes after these, so the third page is the last.
	var all []string
	for _, namespace := range []string{"z-b", "z"} {
		server.Kubectl(t, "create", "namespace", namespace)
		for _, name := range []string{"x", "y", "z"} {
			_, err := server.Client.CoreV1().ConfigMaps(namespace).Create(t.Context(),
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"listed": "yes"}}}, metav1.CreateOptions{})
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, namespace+"/"+name)
		}
	}
	proxy := server.Proxy(t)
	client, err := cluster.Connect(proxy.Config)
	if err != nil {
		t.Fatal(err)
	}
	resource, err := client.Resource(t.Context(), corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	if err != nil {
		t.Fatal(err)
	}
	// list reads pages of two objects, and calls after with the number visited so far.
	list := func(after func(visited int) error) (names []string, err error) {
		proxy.Reset()
		err = client.Objects(t.Context(), cluster.Query{Resource: resource, Labels: "listed", PageSize: 2}, func(object *cluster.Object) error {
			names = append(names, object.Content().GetNamespace()+"/"+object.Content().GetName())
			return after(len(names))
		})
		return names, err
	}
	carryOn := func(int) error { return nil }

	t.Run("one request for each page", func(t *testing.T) {
		if names, err := list(carryOn); err != nil || !slices.Equal(names, all) || len(proxy.Requests()) != 3 {
			t.Errorf("got %q, %v, with the requests %v", names, err, proxy.Requests())
		}
	})
	t.Run("no request after the visitor stops", func(t *testing.T) {
		stop := apierrors.NewResourceExpired("the visitor's own error")
		if names, err := list(func(int) error { return stop }); !errors.Is(err, stop) || len(names) != 1 || len(proxy.Requests()) != 1 {
			t.Errorf("got %q, %v, with the requests %v", names, err, proxy.Requests())
		}
	})
	t.Run("an expired token restarts the list", func(t *testing.T) {
		names, err := list(func(visited int) error {
			if visited == 4 {
				awaitCompaction(t, server)
			}
			return nil
		})
		// Two pages, the refused third, and then all three.
		if err != nil || !slices.Equal(names, all) || len(proxy.Requests()) != 6 {
			t.Errorf("got %q, %v, with the requests %v", names, err, proxy.Requests())
		}
	})
	t.Run("a token that always expires is an error", func(t *testing.T) {
		proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
			if r.URL.Query().Has("continue") {
				return sandbox.Refuse(http.StatusGone)
			}
			return nil
		})
		if names, err := list(carryOn); !cluster.IsExpired(err) || !slices.Equal(names, all[:2]) || len(proxy.Faulted()) != 4 {
			t.Errorf("got %q, %v, with the requests %v", names, err, proxy.Requests())
		}
	})
}

func TestTheNextPageIsReadDuringTheVisit(t *testing.T) {
	server := sandboxtest.New(t, sandbox.Options{NoControllers: true})
	var all []string
	for i := range 501 {
		all = append(all, fmt.Sprintf("item-%03d", i))
		item := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: all[i]}}
		if _, err := server.Client.CoreV1().ConfigMaps("default").Create(t.Context(), item, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	proxy := server.Proxy(t)
	client, err := cluster.Connect(proxy.Config)
	if err != nil {
		t.Fatal(err)
	}
	resource, err := client.Resource(t.Context(), corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	if err != nil {
		t.Fatal(err)
	}
	query := cluster.Query{Resource: resource, Namespace: "default"}
	// list stays at the first object until the second page has been asked for.
	list := func(t *testing.T) (names []string, err error) {
		proxy.Reset()
		err = client.Objects(t.Context(), query, func(object *cluster.Object) error {
			if names = append(names, object.Content().GetName()); len(names) == 1 {
				sandboxtest.Eventually(t, "the request for the second page", func() error {
					if requests := proxy.Requests(); len(requests) < 2 {
						return fmt.Errorf("the requests are %v", requests)
					}
					return nil
				})
			}
			return nil
		})
		return names, err
	}

	onSecondPage := func(fault sandbox.Fault) {
		var once atomic.Bool
		proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
			if r.URL.Query().Has("continue") && !once.Swap(true) {
				return fault
			}
			return nil
		})
	}

	t.Run("one request for each page", func(t *testing.T) {
		if names, err := list(t); err != nil || !slices.Equal(names, all) || len(proxy.Requests()) != 2 {
			t.Errorf("got %d objects and %v, with the requests %v", len(names), err, proxy.Requests())
		}
	})
	t.Run("a refusal comes after the first page", func(t *testing.T) {
		onSecondPage(sandbox.Refuse(http.StatusForbidden))
		if names, err := list(t); !apierrors.IsForbidden(err) || !slices.Equal(names, all[:500]) {
			t.Errorf("got %d objects and %v", len(names), err)
		}
	})
	t.Run("an expired token restarts the list", func(t *testing.T) {
		onSecondPage(sandbox.Refuse(http.StatusGone))
		if names, err := list(t); err != nil || !slices.Equal(names, all) || len(proxy.Requests()) != 4 {
			t.Errorf("got %d objects and %v, with the requests %v", len(names), err, proxy.Requests())
		}
	})
	t.Run("a visitor's error cancels the request", func(t *testing.T) {
		asked, stop := make(chan context.Context, 1), errors.New("the visitor's own error")
		onSecondPage(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			asked <- r.Context()
			<-r.Context().Done()
		})
		var request context.Context
		err := client.Select(t.Context(), query, func([]byte) error {
			request = <-asked
			return stop
		})
		if !errors.Is(err, stop) {
			t.Fatal(err)
		}
		select {
		case <-request.Done():
		case <-time.After(30 * time.Second): // After 45 s, the request would time out anyway.
			t.Error("the request is still open")
		}
	})
}

// awaitCompaction returns once every continue token that the server has given out so far has expired.
func awaitCompaction(t *testing.T, server *sandboxtest.Cluster) {
	configMaps := server.Client.CoreV1().ConfigMaps("z")
	page, err := configMaps.List(t.Context(), metav1.ListOptions{Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, "etcd to be compacted", func() error {
		if _, err := configMaps.List(t.Context(), metav1.ListOptions{Limit: 1, Continue: page.Continue}); !apierrors.IsResourceExpired(err) {
			return fmt.Errorf("the token has not expired: %w", err)
		}
		return nil
	})
}
