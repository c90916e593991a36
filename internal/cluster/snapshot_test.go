package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

func readSnapshot(t *testing.T, text string) *cluster.Snapshot {
	t.Helper()
	snapshot, err := cluster.ReadSnapshot(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// lookUp takes "Kind.group namespace/name".
func lookUp(t *testing.T, snapshot *cluster.Snapshot, object string) string {
	kind, path, _ := strings.Cut(object, " ")
	namespace, name, _ := strings.Cut(path, "/")
	switch _, err := snapshot.Get(t.Context(), schema.ParseGroupKind(kind), namespace, name); {
	case err == nil:
		return "there"
	case errors.Is(err, cluster.ErrNotCaptured):
		return "unknown"
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return "absent"
	default:
		return err.Error()
	}
}

func TestSnapshotFormat1(t *testing.T) {
	sample, err := os.ReadFile("testdata/snapshot-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	snapshot := readSnapshot(t, string(sample))
	want := cluster.Header{
		Time: time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC), ClusterID: "0b6d1c1e-6f0a-4f55-9d2b-3f1f0c9a7e21", ClusterName: "prod", KubernetesVersion: "v1.34.3",
	}
	if snapshot.Header != want {
		t.Errorf("got the header %+v", snapshot.Header)
	}
	for object, want := range map[string]string{
		"Node /worker-1": "there", "Secret shop/login": "there", "Secret other/login": "absent",
		"PodDisruptionBudget.policy shop/web": "absent", "Widget.example.com shop/w": "absent",
		"Pod shop/web": "unknown", "Widget.dead.example.com shop/w": "unknown",
	} {
		if got := lookUp(t, snapshot, object); got != want {
			t.Errorf("%s is %s, want %s", object, got, want)
		}
	}
	if namespaced, known := snapshot.Namespaced(schema.GroupKind{Kind: "Pod"}); !namespaced || !known {
		t.Error("the scope of a skipped kind is lost")
	}
}

const dumpedPod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}}`

// padding makes JSON long enough to be streamed.
var padding = strings.Repeat("\n", 1<<20)

func TestDumpsAsPeopleSaveThem(t *testing.T) {
	// kubectl writes the kind of a list after its items.
	list := "{\n\"apiVersion\": \"v1\", \"items\": [" + strings.ReplaceAll(dumpedPod, ", ", ",\n  ") + ", null],\n\"kind\": \"List\"}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	dumps := map[string]string{"yaml": "apiVersion: v1\nkind: Pod\nmetadata: {namespace: shop, name: web}\n", "utf-16": wide}
	dumps["streamed utf-16"] = wide + strings.Repeat("\n\x00", len(padding))
	for name, text := range map[string]string{
		"list": list, "object": dumpedPod, "bom": "\uFEFF" + list, "crlf": strings.ReplaceAll(list, "\n", "\r\n"),
		"typed list":    `{"items": [{"metadata": {"namespace": "shop", "name": "web"}}], "kind": "PodList", "apiVersion": "v1"}`,
		"several lists": `{"apiVersion": "v1", "kind": "List", "items": null}` + "\n" + list,
	} {
		dumps[name], dumps["streamed "+name] = text, text+padding
	}
	for name, text := range dumps {
		snapshot := readSnapshot(t, text)
		if all, err := snapshot.All(); err != nil || len(all) != 1 || all[0].Content().GetKind() != "Pod" {
			t.Errorf("%s: got %v, %v", name, all, err)
		}
		for object, want := range map[string]string{"Pod shop/web": "there", "Pod shop/db": "absent", "Pod other/web": "unknown", "Node /a": "unknown"} {
			if got := lookUp(t, snapshot, object); got != want {
				t.Errorf("%s: %s is %s, want %s", name, object, got, want)
			}
		}
	}
}

func TestAnObjectDumpedTwiceCountsOnce(t *testing.T) {
	snapshot := readSnapshot(t, dumpedPod+dumpedPod)
	all, _ := snapshot.All()
	pods, _ := snapshot.Objects(schema.GroupKind{Kind: "Pod"})
	if len(all) != 2 || len(pods) != 1 {
		t.Errorf("got %d in all and %d pods", len(all), len(pods))
	}
}

func TestAnObjectWithItemsIsNotAList(t *testing.T) {
	all, _ := readSnapshot(t, `{"apiVersion": "example.com/v1", "kind": "Basket", "metadata": {"name": "b"}, "items": [1, 2]}`+padding).All()
	if len(all) != 1 || fmt.Sprint(all[0].Content().Object["items"]) != "[1 2]" {
		t.Errorf("got %v", all)
	}
}

func TestBadSnapshots(t *testing.T) {
	header := func(version int) string {
		return fmt.Sprintf(`{"apiVersion": "gitopsctl.io/v1alpha1", "kind": "Snapshot", "metadata": {"name": "snapshot"}, "formatVersion": %d}`, version)
	}
	const open = `{"apiVersion": "v1", "kind": "List", "items": [`
	for want, text := range map[string]string{
		"is empty":              "# nothing\n",
		"line 2: this is not":   dumpedPod + "\n{\"a\": 1}",
		"item 2: this is not":   open + dumpedPod + ", 7]}" + padding,
		"cut short":             open + dumpedPod + "," + padding,
		"invalid JSON at byte":  open + "hunter2]}" + padding,
		"valid UTF-8 at byte":   open + "\"caf\xe9\"]}" + padding,
		"no byte order mark":    strings.Join(strings.Split(dumpedPod+padding, ""), "\x00") + "\x00",
		"UTF-16 but is damaged": "\xff\xfe{\x00\"\x00\x00\xd8" + strings.Repeat("a\x00", 1<<20),
		"in format 2":           header(2),
		"second snapshot":       header(1) + header(1),
	} {
		if _, err := cluster.ReadSnapshot(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
