package managers

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsEveryGroup(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/disruptors.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, g := range groups {
		for _, word := range slices.Concat([]string{"`" + name + "`"}, g.kinds) {
			if !strings.Contains(string(page), word) {
				t.Errorf("docs/disruptors.md does not have %s", word)
			}
		}
	}
}
