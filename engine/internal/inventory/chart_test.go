package inventory

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestStoredDraws(t *testing.T) {
	sample, err := os.ReadFile("testdata/draws-1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := Draws{"call.1": {Texts: []string{"drawn"}, Live: map[string]string{"drawn": "rotated"}}}
	if got, err := decodeDraws(sample); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for stored, want := range map[string]string{`{"formatVersion": 2}`: "upgrade gitopsctl", `{"draws": hunter2}`: "it is damaged"} {
		if _, err := decodeDraws([]byte(stored)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", stored, err)
		}
	}
}
