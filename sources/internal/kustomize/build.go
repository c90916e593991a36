// Package kustomize builds a kustomization in process.
//
// Kustomize never sees the source. Each kustomization is first staged: it and
// the files that it names are checked, decrypted and copied into memory, with
// remote bases, charts and KSOPS generators already worked out. So Kustomize
// reads no disk, dials no host and runs no program.
package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

const (
	// maxKustomizations is how many times one build may enter a kustomization.
	maxKustomizations = 5000

	// internalPrefix marks the annotations that Kustomize keeps through any patch.
	internalPrefix = "internal.config.kubernetes.io/"
	// originAnnotation carries an index into build.origins.
	originAnnotation = internalPrefix + "gitopsctl-origin"
)

// FileNames are what a kustomization may be called.
var FileNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Remotes fetches what lies outside the source.
type Remotes interface {
	Repository(ctx context.Context, url, ref string) (tree.Path, error)
	File(ctx context.Context, url string) ([]byte, error)
}

// Builder builds the kustomizations of one pass. Errors go to the Reader.
type Builder struct {
	Reader  *manifest.Reader
	Charts  *helm.Renderer
	Remotes Remotes
	// MayCopySecrets is set once a build could have copied a Secret's value into another object.
	MayCopySecrets bool
}

// build is one run of Kustomize.
type build struct {
	*Builder
	// files have the content of each staged file, to be encoded if Kustomize is run.
	files map[string]func() ([]byte, error)
	// names map each staged file and directory to its name in messages.
	names map[string]string
	// paths map staged names to paths in the source. Generated files have no entry.
	paths   map[string]tree.Path
	origins []manifest.Origin
	// staged are the objects as they were before the build.
	staged []manifest.Object
	// entered counts kustomizations, against maxKustomizations.
	entered int
	// failures is the number of errors that the Reader had before this build.
	failures int
	// copiesValues is set once a kustomization has replacements or vars.
	copiesValues bool
	hasSecret    bool
	// transforms is set once a kustomization does more than list resources.
	transforms bool
	// sorted is set when the outermost kustomization chooses the order itself.
	sorted bool
	// setsSchema is set once a kustomization has an openapi field.
	setsSchema bool
	// keepLocal is set while staging the configuration of plug-ins.
	keepLocal bool
}

func (b *Builder) newBuild() *build {
	return &build{
		Builder: b, files: map[string]func() ([]byte, error){}, failures: b.Reader.Failures(),
		names: map[string]string{}, paths: map[string]tree.Path{},
	}
}

// Build returns the objects of the kustomization in dir.
func (b *Builder) Build(ctx context.Context, dir tree.Path, edit Edit) []manifest.Object {
	current := b.newBuild()
	return current.runSorted(current.stage(ctx, dir, nil, edit), dir)
}

func (b *build) runSorted(staged string, dir tree.Path) []manifest.Object {
	objects := b.run(staged, dir)
	if !b.sorted {
		sortAsKustomize(objects)
	}
	return objects
}

func (b *build) run(staged string, dir tree.Path) []manifest.Object {
	if b.Reader.Failures() > b.failures {
		return nil
	}
	if !b.transforms {
		// Skip Kustomize. It would change nothing, and its time grows with the square of the number of objects.
		for _, object := range b.staged {
			dropOrigin(nested.Map(object.Content, "metadata"), "annotations")
		}
		return b.staged
	}
	b.MayCopySecrets = b.MayCopySecrets || b.copiesValues && b.hasSecret
	built, err := b.runKustomize("/" + staged)
	if err != nil {
		b.Reader.Fail(b.explain(err, staged))
		return nil
	}
	objects := make([]manifest.Object, 0, built.Size())
	for _, resource := range built.Resources() {
		object := manifest.Object{Origin: manifest.Origin{File: b.names[staged]}}
		if origin, ok := b.originOf(resource.GetAnnotations()[originAnnotation]); ok {
			object.Origin = origin
		}
		if object.Content, err = decode.Value(resource.YNode()); err != nil {
			b.Reader.Fail(object.Origin.Errorf("after Kustomize: %w", err))
			continue
		}
		dropOrigins(object.Content)
		b.restorePaths(object, dir)
		objects = append(objects, object)
	}
	return objects
}

// schemaLock guards Kustomize's OpenAPI schema, which is global and which a
// kustomization can replace. A process therefore runs one build at a time.
var schemaLock sync.Mutex

func (b *build) runKustomize(dir string) (built resmap.ResMap, err error) {
	files := filesys.MakeFsInMemory()
	for name, content := range b.files {
		data, err := content()
		if err = errlist.Join(err, files.WriteFile(name, data)); err != nil {
			return nil, err
		}
	}
	schemaLock.Lock()
	defer schemaLock.Unlock()
	if b.setsSchema {
		// Kustomize merges a schema into the definitions that it has already loaded.
		// Reset them, so that this build is independent of earlier and later builds.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		if cause := recover(); cause != nil {
			built, err = nil, fmt.Errorf("the build crashed: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	if b.sorted {
		options.Reorder = krusty.ReorderOptionUnspecified // or Kustomize warns that the order is set twice
	}
	return krusty.MakeKustomizer(options).Run(files, dir)
}

// dropOrigins looks everywhere, since a replacement may have copied the annotations.
func dropOrigins(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			dropOrigin(value, key)
			dropOrigins(item)
		}
	case []any:
		for _, item := range value {
			dropOrigins(item)
		}
	}
}

func dropOrigin(parent map[string]any, key string) {
	if entries := nested.Map(parent, key); entries[originAnnotation] != nil {
		if delete(entries, originAnnotation); len(entries) == 0 {
			delete(parent, key)
		}
	}
}

var stagedPath = regexp.MustCompile(`(?:\.\./|/)?(?:staged-\d+-dir/)?(staged-\d+-file|kustomization\.yaml)`)

// restorePaths replaces staged names with source paths in the annotations that buildMetadata adds.
func (b *build) restorePaths(object manifest.Object, dir tree.Path) {
	for _, key := range []string{"config.kubernetes.io/origin", "alpha.config.kubernetes.io/transformations"} {
		if value := object.Annotation(key); value != "" {
			object.Annotate(key, stagedPath.ReplaceAllStringFunc(value, func(staged string) string {
				names := stagedName.FindAllString(staged, -1)
				if len(names) == 0 {
					return staged
				}
				if path, ok := b.paths[names[len(names)-1]]; ok {
					return path.From(dir)
				}
				return b.names[names[len(names)-1]]
			}))
		}
	}
}

// markOrigin returns the value of originAnnotation that stands for origin.
func (b *build) markOrigin(origin manifest.Origin) string {
	b.origins = append(b.origins, origin)
	return strconv.Itoa(len(b.origins) - 1)
}

func (b *build) originOf(mark string) (manifest.Origin, bool) {
	i, err := strconv.Atoi(mark)
	if err != nil || i < 0 || i >= len(b.origins) {
		return manifest.Origin{}, false
	}
	return b.origins[i], true
}

// yamlUnsafe matches the characters that JSON does not escape and YAML rejects.
var yamlUnsafe = regexp.MustCompile("[\u007f-\u009f\ufeff\ufffe\uffff]")

// encode writes each value as a YAML document in JSON's syntax, in which no scalar's type is ambiguous.
func encode[T any](values ...T) ([]byte, error) {
	var out []byte
	for i, value := range values {
		document, err := json.Marshal(value)
		if err != nil {
			return nil, errors.New("a value cannot be written as JSON")
		}
		if i > 0 {
			out = append(out, "\n---\n"...)
		}
		out = append(out, document...)
	}
	return yamlUnsafe.ReplaceAllFunc(out, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0])
	}), nil
}

// convert reads decoded JSON into one of Kustomize's types, or the reverse.
func convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
