package rendercache

import (
	"sync"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/sources"
)

// Result is one render. It is safe for concurrent use, and callers must not modify it.
type Result struct {
	// Err is set if the render failed. Of the other fields, only Inputs and InputDigest are then set.
	Err    error `cbor:"-"`
	Inputs sources.Inputs
	// InputDigest covers the options, the target and the files that were read, but
	// not where the files came from. It is the same for a directory and for a commit with the same files.
	InputDigest string
	// Digest is DigestOf the objects.
	Digest string
	// Refs identify the objects, in order. A namespace is empty if the object names none.
	Refs []plan.Ref

	// These are as in a sources.Revision.
	Chart        sources.ChartVersion
	Warnings     []sources.Warning
	Unidentified []sources.Origin

	// A stored result has its objects encoded, until they are asked for. Most never are.
	mu      sync.Mutex
	objects []sources.Object
	encoded [][]byte
}

func newResult(key string, revision *sources.Revision, err error) *Result {
	if err != nil {
		inputs := sources.InputsOf(err)
		return &Result{Err: err, Inputs: inputs, InputDigest: digest(key, inputs.Reads)}
	}
	r := &Result{
		Inputs: revision.Inputs, InputDigest: digest(key, revision.Inputs.Reads), Digest: DigestOf(revision.Objects...),
		Chart: revision.Chart, Warnings: revision.Warnings, Unidentified: revision.Unidentified, objects: revision.Objects,
	}
	for _, object := range revision.Objects {
		r.Refs = append(r.Refs, plan.RefOf(object.Manifest))
	}
	return r
}

// Object returns the object that Refs[i] identifies.
func (r *Result) Object(i int) sources.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.objects[i].Manifest == nil {
		r.objects[i] = decodeObject(r.encoded[i])
	}
	return r.objects[i]
}

// DigestOf covers objects, but not their origins or their volatile fields.
func DigestOf(objects ...sources.Object) string {
	var covered []any
	for _, object := range objects {
		content := object.Manifest.Object
		if len(object.VolatilePaths) > 0 {
			content = fieldpath.Rewrite(content, func(path string, scalar any) any {
				if fieldpath.Within(path, object.VolatilePaths...) {
					return nil
				}
				return scalar
			})
		}
		covered = append(covered, content, object.Ciphertext)
	}
	return digest(covered)
}
