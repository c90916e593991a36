package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

var statusColors = map[string]color{"Healthy": green, "Suspended": dim, "Degraded": red, "Missing": red}

// Health writes a line for each object, in the order given, and then the counts.
func Health(w io.Writer, objects []plan.ObjectHealth, style Style) error {
	return writeText(w, style, func(t *textWriter) {
		counts := map[string]int{}
		var statuses []string
		for _, object := range objects {
			t.health("", object)
			if counts[object.Status]++; counts[object.Status] == 1 {
				statuses = append(statuses, object.Status)
			}
		}
		for i, status := range statuses {
			statuses[i] = fmt.Sprintf("%d %s", counts[status], status)
		}
		switch len(objects) {
		case 0:
			t.line(span{plain, "No objects."})
		case 1:
		default:
			t.gap()
			t.line(span{bold, english.Count(len(objects), "object") + ": " + strings.Join(statuses, ", ") + "."})
		}
	})
}

func (t *textWriter) health(indent string, h plan.ObjectHealth) {
	line := h.Object.String()
	if why := cmp.Or(h.Message, h.Reason); why != "" {
		line += ": " + why
	}
	t.para(span{cmp.Or(statusColors[h.Status], yellow), fmt.Sprintf("%s%-11s  ", indent, h.Status)}, plain, line)
}
