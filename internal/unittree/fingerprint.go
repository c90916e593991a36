package unittree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/internal/rendercache"
	"github.com/gitopsctl/gitopsctl/sources"
)

func digestOf(objects ...sources.Object) string {
	digest := sha256.New()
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
		_ = json.NewEncoder(digest).Encode([]any{content, object.Ciphertext}) // decoded JSON always encodes
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// contentDigest covers the objects that the unit makes, and where they go.
func (n *node) contentDigest() string {
	parts := []string{n.destination, n.nested.Namespace}
	for _, result := range n.renders {
		parts = append(parts, result.Digest)
	}
	if len(n.nested.Generated) > 0 {
		parts = append(parts, digestOf(n.nested.Generated...))
	}
	return strings.Join(parts, " ")
}

// inputDigest covers all that an unopened unit is known to be made from: its
// definition, the objects that it names, and its files in the repository.
func (t *Tree) inputDigest(ctx context.Context, cache *rendercache.Cache, n *node) string {
	digest := sha256.New()
	fmt.Fprintln(digest, digestOf(n.definition), digestOf(n.around.found...))
	for _, result := range n.renders {
		fmt.Fprintln(digest, result.InputDigest)
	}
	for _, part := range n.nested.Parts {
		for _, values := range part.Options.Helm.Values {
			fmt.Fprintf(digest, "%q\n", values.Content)
		}
		// A render that failed may not have come to all of its files.
		if t.repository.owns(part.Source) {
			t.writeFiles(ctx, cache, digest, part.Options.Path)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// writeFiles writes the name and the content of each file beneath dir. An error counts as content.
func (t *Tree) writeFiles(ctx context.Context, cache *rendercache.Cache, to io.Writer, dir string) {
	files, err := t.repository.files(ctx, cache)
	var names []string
	if err == nil {
		names, err = files.List(dir)
	}
	fmt.Fprintln(to, err)
	slices.Sort(names)
	for _, name := range names {
		file, err := files.Read(name)
		fmt.Fprintf(to, "%q %x %v\n", name, sha256.Sum256(file.Content), err != nil)
	}
}

// untracedPaths describes the unknown fields of a definition's spec that hold no placeholder text,
// such as an encrypted number. A render cannot tell which of its own fields those reach.
func untracedPaths(definition sources.Object) []string {
	if len(definition.UnknownPaths) == 0 {
		return nil
	}
	var paths []string
	fieldpath.Rewrite(definition.Manifest.Object, func(path string, scalar any) any {
		if text, _ := scalar.(string); fieldpath.Within(path, "spec") && fieldpath.Within(path, definition.UnknownPaths...) && !placeholder.In(text) {
			paths = append(paths, "the value of "+path)
		}
		return scalar
	})
	slices.Sort(paths)
	return paths
}
