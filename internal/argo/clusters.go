package argo

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/unit"
)

// The name and the address under which Argo CD knows its own cluster.
const (
	localName   = "in-cluster"
	localServer = "https://kubernetes.default.svc"
)

// registeredCluster is a cluster that Argo CD has a Secret for.
type registeredCluster struct {
	name, server, project string
	labels, annotations   map[string]string
}

// listClusters returns the clusters whose Secrets match. With an error, it still returns those that are known.
func listClusters(ctx context.Context, namespace string, selector labels.Selector, around unit.Surroundings) ([]registeredCluster, error) {
	isCluster, _ := labels.SelectorFromSet(labels.Set{"argocd.argoproj.io/secret-type": "cluster"}).Requirements()
	secrets, err := around.List(ctx, schema.GroupKind{Kind: "Secret"}, namespace, selector.Add(isCluster...))
	if err != nil {
		err = fmt.Errorf("Argo CD's cluster Secrets are not all known: %w", err) //nolint:staticcheck // a name
	}
	var clusters []registeredCluster
	for _, secret := range secrets {
		data := unit.Data(secret.Object)
		if data["name"].Unknown || data["server"].Unknown {
			err = fmt.Errorf("the cluster Secret %s/%s is encrypted or masked; give its name and server under objects in a targets file", namespace, secret.Manifest.GetName())
			continue
		}
		clusters = append(clusters, registeredCluster{
			name: data["name"].Text, server: strings.TrimRight(data["server"].Text, "/"), project: data["project"].Text,
			labels: secret.Manifest.GetLabels(), annotations: secret.Manifest.GetAnnotations(),
		})
	}
	return clusters, err
}

type destination struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
}

// cluster returns the name of the cluster, or else its address. It is empty for Argo CD's own.
func (d destination) cluster(ctx context.Context, namespace string, around unit.Surroundings) string {
	server := strings.TrimRight(d.Server, "/")
	if d.Name == localName || server == localServer {
		return ""
	}
	// A cluster that has no known Secret goes by the name or the address that the Application gives.
	clusters, _ := listClusters(ctx, namespace, labels.Everything(), around)
	for _, known := range clusters {
		switch isMeant := d.Name != "" && known.name == d.Name || server != "" && known.server == server; {
		case isMeant && known.server == localServer:
			return ""
		case isMeant:
			return cmp.Or(known.name, known.server)
		}
	}
	return cmp.Or(d.Name, server)
}
