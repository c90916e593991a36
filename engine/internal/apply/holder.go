package apply

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

// exclusiveField matches the fields whose value only one object may have: a node port, an address or a host name.
var exclusiveField = regexp.MustCompile(`^spec\b.*\.(nodePort|healthCheckNodePort|clusterIPs?|loadBalancerIP|hosts?|hostnames?)(\[\d+\])?$`)

// nameHolder adds to a refusal the object that has left the source, and still holds what o asks for.
// Deletions come last, so no number of retries would get past it.
func (a *Applier) nameHolder(o *desired.Object, err error) error {
	if len(a.Leaving) == 0 || RetryOf(err) != Never {
		return err
	}
	wanted := exclusiveValues(o.Manifest.Object)
	for _, holder := range a.Leaving {
		for _, value := range exclusiveValues(holder.Object) {
			if slices.Contains(wanted, value) && strings.Contains(err.Error(), value) {
				return fmt.Errorf("%w; %s holds %s. It has left the source, and would be deleted only after this is applied: "+
					"delete it yourself, or remove it in one commit and add this in the next", err, plan.RefOf(holder), value)
			}
		}
	}
	return err
}

func exclusiveValues(object map[string]any) []string {
	var values []string
	fieldpath.Rewrite(object, func(path string, value any) any {
		if text := fmt.Sprint(value); exclusiveField.MatchString(path) && text != "" && text != "None" {
			values = append(values, text)
		}
		return nil
	})
	return values
}
