package sync_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

// restore deletes objects, and creates them again as a backup tool would: with new UIDs, and under its own field manager.
func (u *unit) restore(args ...string) {
	u.t.Helper()
	var backup unstructured.UnstructuredList
	if err := backup.UnmarshalJSON([]byte(u.cluster.Kubectl(u.t, append([]string{"get", "-o", "json"}, args...)...))); err != nil {
		u.t.Fatal(err)
	}
	u.cluster.Kubectl(u.t, append([]string{"delete"}, args...)...)
	for _, object := range backup.Items {
		object.SetUID("")
		object.SetResourceVersion("")
		text, _ := json.Marshal(object.Object)
		if _, err := u.cluster.TryKubectl(u.t, string(text), "create", "--field-manager=backup-tool", "-f", "-"); err != nil {
			u.t.Fatal(err)
		}
	}
}

// asAnotherCluster gives kube-system, which identifies a cluster, another UID.
func (u *unit) asAnotherCluster() {
	uid := u.get("namespace/kube-system", ".metadata.uid")
	u.proxied().Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Name != "kube-system" {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			copy(answer.Body.Bytes()[strings.Index(answer.Body.String(), uid):], "00000000")
			sandbox.Relay(answer, w)
		}
	})
}

func TestAUnitCarriesOnAfterARestoreIntoAnotherCluster(t *testing.T) {
	u := newUnit(t)
	hook := annotated(job("migrate", "", "app"), "argocd.argoproj.io/hook: PreSync")
	u.sync(hook, configMap("app", "kept: a, dropped: a"), configMap("old", ""))
	// Backup tools leave out Jobs that have finished.
	u.kubectl("delete", "job/migrate")
	u.restore("configmaps", "-n", u.ns, "-l", "gitopsctl.io/name="+u.name)
	u.restore("configmaps,secrets", "-n", "gitops-system", "-l", "gitopsctl.io/inventory="+u.name)
	u.asAnotherCluster()
	u.wantSettled()

	u.set(hook, configMap("app", "kept: a"))
	u.wantChanges(u.plan(0), "1 create Job/migrate", "2 update ConfigMap/app", "3 delete ConfigMap/old")
	u.run(0, "sync")
	u.want("cm/app", ".data", `{"kept":"a"}`)
	u.wantExists("cm/old", false)
	u.sync(hook, configMap("other", ""))
	u.wantExists("cm/app", false)
}
