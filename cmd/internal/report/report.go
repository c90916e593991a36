// Package report shows plans, forecasts, health and syncs to people and to CI.
// Each format is a view of the same values, and treats every string in them as
// untrusted: names, messages and diffs all come from a repository or a cluster.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Formats are the names that Plan accepts.
var Formats = []string{"text", "json"}

// Plan writes a plan in one of Formats.
func Plan(w io.Writer, p *plan.Plan, format string, style Style) error {
	switch format {
	case "text":
		return writeText(w, style, func(t *text) { t.plan(p) })
	case "json":
		return JSON(w, p)
	}
	return fmt.Errorf("unknown output format %q: use one of %s", format, strings.Join(Formats, ", "))
}

// JSON writes a value as indented JSON that is also safe to show on a terminal.
func JSON(w io.Writer, value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder leaves C1 controls and bidirectional overrides as they are.
	_, err := io.WriteString(w, escapeUnsafe(encoded.String()))
	return err
}
