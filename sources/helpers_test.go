package sources_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/sources"
)

// files maps names to content. Content that starts with "-> " makes a symbolic link.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func tryRender(t testing.TB, location string, options sources.Options) (*sources.Revision, error) {
	t.Helper()
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	source, err := sources.Open(location, options)
	if err != nil {
		return nil, err
	}
	return source.Render(t.Context(), sources.Target{})
}

func render(t testing.TB, location string, options sources.Options) *sources.Revision {
	t.Helper()
	revision, err := tryRender(t, location, options)
	check(t, err)
	return revision
}

// wantError returns the error's text, which must have each of the parts.
func wantError(t *testing.T, location string, options sources.Options, parts ...string) string {
	t.Helper()
	revision, err := tryRender(t, location, options)
	if err == nil || revision != nil {
		t.Fatalf("got a revision, want an error with %q", parts)
	}
	wantParts(t, err.Error(), parts...)
	return err.Error()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// wantObjects takes "NAME ORIGIN" for each object, in any order.
func wantObjects(t *testing.T, revision *sources.Revision, want ...string) {
	t.Helper()
	var got []string
	for _, object := range revision.Objects {
		got = append(got, object.Manifest.GetName()+" "+object.Origin.String())
	}
	slices.Sort(got)
	slices.Sort(want)
	wantList(t, "objects", got, want...)
}

func warnings(revision *sources.Revision) string {
	var text strings.Builder
	for _, warning := range revision.Warnings {
		fmt.Fprintf(&text, "%s: %s\n", warning.Origin, warning.Message)
	}
	return text.String()
}

// object returns the first one of a kind.
func object(t *testing.T, revision *sources.Revision, kind string) sources.Object {
	t.Helper()
	at := slices.IndexFunc(revision.Objects, func(o sources.Object) bool { return o.Manifest.GetKind() == kind })
	if at < 0 {
		t.Fatalf("there is no %s", kind)
	}
	return revision.Objects[at]
}

// field returns the scalar at a path, or nil.
func field(o sources.Object, path string) (found any) {
	fieldpath.Rewrite(o.Manifest.Object, func(at string, value any) any {
		if at == path {
			found = value
		}
		return nil
	})
	return found
}

func wantFields(t *testing.T, o sources.Object, want map[string]any) {
	t.Helper()
	for path, value := range want {
		if number, isInt := value.(int); isInt {
			value = int64(number)
		}
		if got := field(o, path); got != value {
			t.Errorf("%s %s is %#v, want %#v", o.Manifest.GetKind(), path, got, value)
		}
	}
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
