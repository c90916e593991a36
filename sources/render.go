package sources

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/plain"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

func render(ctx context.Context, start tree.Path, _ Options, _ Target) (*Revision, error) {
	reader := &manifest.Reader{}
	var objects []manifest.Object
	if start.IsDir() {
		objects = plain.Read(ctx, reader, start, func(tree.Path) ([]manifest.Object, bool) { return nil, false })
	} else {
		objects = reader.File(start, decode.Kubectl)
	}
	objects = slices.DeleteFunc(objects, manifest.Object.IsLocal)
	revision := &Revision{}
	for _, object := range objects {
		reader.Fail(object.Check())
		reader.Clean(object)
		revision.Objects = append(revision.Objects, Object{Manifest: &unstructured.Unstructured{Object: object.Content}, Origin: Origin(object.Origin)})
	}
	reader.Duplicates(objects)
	for _, warning := range reader.Warnings {
		revision.Warnings = append(revision.Warnings, Warning{Origin: Origin(warning.Origin), Message: warning.Message})
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	return revision, nil
}
