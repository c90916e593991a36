// This program judges the objects on its standard input with an assessor of its own:
//
//	go run ./examples/assessors/go < examples/assessors/backups.yaml
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/health"
)

// backups calls a Backup healthy once it has as many copies as it asks for.
type backups struct{}

func (backups) Name() string { return "backups" }

func (backups) Assess(_ context.Context, live *health.Live) (health.Result, error) {
	object := live.Object()
	if object.GroupVersionKind().GroupKind().String() != "Backup.example.com" {
		return health.Result{}, nil
	}
	if refusal, _, _ := unstructured.NestedString(object.Object, "status", "refusal"); refusal != "" {
		return health.Result{Status: health.Degraded, Reason: "Refused", Message: refusal, Final: true}, nil
	}
	wanted, _, err := unstructured.NestedInt64(object.Object, "spec", "copies")
	if err != nil {
		return health.Result{}, err
	}
	made, _, _ := unstructured.NestedInt64(object.Object, "status", "copies")
	count := fmt.Sprintf("%d of %d copies are made", made, wanted)
	if made < wanted {
		return health.Result{Status: health.Progressing, Reason: "Copying", Message: count}, nil
	}
	return health.Result{Status: health.Healthy, Reason: "Copied", Message: count}, nil
}

func run(ctx context.Context, dump io.Reader, out io.Writer) error {
	// engine.New takes the same options, for a live cluster.
	e, err := engine.Offline(dump, engine.Options{Assessors: []health.Assessor{backups{}}})
	if err != nil {
		return err
	}
	objects, err := e.Health(ctx, engine.HealthRequest{})
	for _, object := range objects {
		fmt.Fprintf(out, "%s is %s\n", object.Object, object.Status)
	}
	return err
}

func main() {
	if err := run(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
