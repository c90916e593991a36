//go:build linux

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// An auditor sees each write that reaches the API server, so it also catches a wrong write that is later
// corrected.
type auditor struct {
	namespace string
	// onWrite, if set, is told of each write.
	onWrite func(request sandbox.Request, body string)

	mu      sync.Mutex
	head    revision
	created map[key]int
	found   []string
}

func (w *auditor) setHead(head revision) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.head = head
}

func (w *auditor) held() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.head.held
}

// behind returns an interceptor that puts the auditor between inject and the API server.
func (w *auditor) behind(inject sandbox.Interceptor) sandbox.Interceptor {
	return func(request sandbox.Request) sandbox.Fault {
		return func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
			if request.IsWrite() && request.Namespace == w.namespace {
				server = w.watching(request, server)
			}
			if inject != nil {
				if fault := inject(request); fault != nil {
					fault(reply, r, server)
					return
				}
			}
			server.ServeHTTP(reply, r)
		}
	}
}

func (w *auditor) watching(request sandbox.Request, server http.Handler) http.Handler {
	return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		// The outcome must be known even if the client dies first.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		w.note(request, string(body), answer.Code)
		if w.onWrite != nil {
			w.onWrite(request, string(body))
		}
		sandbox.Relay(answer, reply)
	})
}

func (w *auditor) note(request sandbox.Request, body string, code int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	k := key{request.Resource, request.Name}
	if _, wanted := w.head.objects[k]; wanted && request.Verb == "delete" {
		w.found = append(w.found, fmt.Sprintf("%v was deleted while git held it", k))
	}
	if strings.Contains(body, heldValue) {
		w.found = append(w.found, fmt.Sprintf("the held change to %v was sent", k))
	}
	if k.resource == "jobs" && code == http.StatusCreated {
		if w.created == nil {
			w.created = map[key]int{}
		}
		w.created[k]++
	}
}

func (w *auditor) runsOf(job string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.created[key{"jobs", job}]
}

func (w *auditor) violations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	violations := slices.Clone(w.found)
	for k, times := range w.created {
		if times > 1 {
			violations = append(violations, fmt.Sprintf("%v ran %d times (%+v)", k, times, w.head.objects[k]))
		}
	}
	return violations
}

// live returns the version of each of the history's objects that exists and is not being deleted.
func (r *scenario) live() map[key]string {
	var list struct {
		Items []metav1.PartialObjectMetadata
	}
	output := r.cluster.Kubectl(r.t, "get", "-n", r.name, "-o", "json", strings.Join(slices.Collect(maps.Keys(kinds)), ","))
	must(r.t, json.Unmarshal([]byte(output), &list))
	versions := map[key]string{}
	for _, item := range list.Items {
		if version := item.Annotations["version"]; version != "" && item.DeletionTimestamp == nil {
			versions[key{strings.ToLower(item.Kind) + "s", item.Name}] = version
		}
	}
	return versions
}

// checkConverged checks that the namespace holds the revision, and nothing else of ours.
func (r *scenario) checkConverged(want revision) {
	missing := maps.Clone(want.objects)
	for k, version := range r.live() {
		if version != want.objects[k].version {
			r.t.Errorf("%v is at version %q in the cluster, and %q in git", k, version, want.objects[k].version)
		}
		delete(missing, k)
	}
	r.auditor.mu.Lock()
	defer r.auditor.mu.Unlock()
	for k, o := range missing {
		if !o.expires || r.auditor.created[k] == 0 {
			r.t.Errorf("%v is missing", k)
		}
	}
}

// checkTracked checks that each live object would be deleted if it left git.
// A sync may be under way, so only those count that are there before and after the plan.
func (r *scenario) checkTracked() {
	before := r.live()
	other := revision{namespace: r.name, objects: map[key]object{{"configmaps", "other"}: {}}}
	p := planOf(r.t, r.cluster.Kubeconfig, clitest.Files(r.t, map[string]string{"all.yaml": other.yaml()}), r.name)
	for k := range r.live() {
		if before[k] != "" && !slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Object.Name == k.name && c.Action == plan.Delete }) {
			r.t.Errorf("%v is not tracked", k)
		}
	}
}
