package renderpool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/sources"
)

// BenchmarkRender shows what a running worker adds to a render, for one of a thousand folders in a cached commit.
func BenchmarkRender(b *testing.B) {
	files := map[string]string{}
	for folder := range 1000 {
		files[fmt.Sprint(folder, "/a.yaml")] = configMap
	}
	for _, objects := range []int{10, 2000} {
		var text strings.Builder
		for i := range objects {
			fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%d}\ndata: {key: value}\n", i)
		}
		files[fmt.Sprint(objects, "/a.yaml")] = text.String()
	}
	repo := gittest.New(b, files)
	url, commit, cache := repo.ServeHTTP(b, gittest.Access{}).URL, repo.Head(b), b.TempDir()
	for _, objects := range []string{"10", "2000"} {
		for name, open := range map[string]opener{"in process": sources.Open, "worker": newPool(b, 1).Open} {
			render := func(b *testing.B) {
				if _, err := open.render(b.Context(), url, sources.Options{Commit: commit, Path: objects, CacheDir: cache}); err != nil {
					b.Fatal(err)
				}
			}
			render(b)
			b.Run(objects+" objects/"+name, func(b *testing.B) {
				for b.Loop() {
					render(b)
				}
			})
		}
	}
}
