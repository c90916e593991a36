package upgrade_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// sample is what a release left in a cluster. It is read from etcd and restored to etcd, because the API
// server gives every created object a new UID, and the inventory and the approval id depend on UIDs.
type sample struct {
	KubernetesVersion string `json:"kubernetesVersion"`
	// PendingApprovalID is the id that the release printed for pendingRevision.
	PendingApprovalID string `json:"pendingApprovalID"`
	// Objects are in the order of their creation.
	Objects []storedObject `json:"objects"`
}

type storedObject struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// keyValue is an entry in etcd's JSON API.
type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// takeSample reads the unit's objects, its inventory, key and Lease, and the two system Namespaces.
// The UID of kube-system is the cluster's identity.
func takeSample(t *testing.T, cluster *sandboxtest.Cluster, pendingApprovalID string) sample {
	var all struct{ KVs []keyValue }
	callEtcd(t, cluster, "range", map[string]any{
		"key": []byte("/registry/"), "range_end": []byte("/registry0"), "sort_target": "CREATE", "sort_order": "ASCEND",
	}, &all)
	s := sample{KubernetesVersion: kubernetesVersion(t, cluster), PendingApprovalID: pendingApprovalID}
	for _, entry := range all.KVs {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(entry.Value, &object) != nil {
			continue // The API server also keeps records that are not objects.
		}
		ours := object.Labels["gitopsctl.io/name"] == unitName || object.Labels["gitopsctl.io/inventory"] == unitName
		// Kubernetes copies a Service's labels to its endpoints, and makes those again.
		derived := object.Kind == "Endpoints" || len(object.OwnerReferences) > 0
		system := object.Kind == "Namespace" && (object.Name == "kube-system" || object.Name == "gitops-system")
		if ours && !derived || system {
			s.Objects = append(s.Objects, storedObject{Key: string(entry.Key), Value: entry.Value})
		}
	}
	return s
}

func (s sample) restore(t *testing.T, cluster *sandboxtest.Cluster) {
	for _, object := range s.Objects {
		callEtcd(t, cluster, "put", keyValue{Key: []byte(object.Key), Value: object.Value}, &struct{}{})
	}
	sandboxtest.Eventually(t, "the restored CRD to be served", func() error {
		_, err := cluster.TryKubectl(t, "", "get", "-n", unitName, "widget/kept")
		return err
	})
}

func readSample(t *testing.T, path string) (s sample) {
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(content, &s))
	return s
}

func (s sample) write(t *testing.T, path string) {
	content, err := json.MarshalIndent(s, "", " ")
	must(t, err)
	must(t, os.WriteFile(path, append(content, '\n'), 0o644))
}

func callEtcd(t *testing.T, cluster *sandboxtest.Cluster, method string, request, reply any) {
	t.Helper()
	body, err := json.Marshal(request)
	must(t, err)
	response, err := http.Post(cluster.EtcdURL()+"/v3/kv/"+method, "application/json", bytes.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("etcd answered %s: %s: %v", response.Status, body, err)
	}
	must(t, json.Unmarshal(body, reply))
}

func kubernetesVersion(t *testing.T, cluster *sandboxtest.Cluster) string {
	version, err := cluster.Client.Discovery().ServerVersion()
	must(t, err)
	return version.GitVersion
}
