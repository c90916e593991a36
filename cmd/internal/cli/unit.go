package cli

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// parseUnit reads [NAMESPACE/]NAME. The empty string gives the zero Unit.
func parseUnit(text string) (plan.Unit, error) {
	if text == "" {
		return plan.Unit{}, nil
	}
	unit := plan.Unit{Namespace: api.SystemNamespace, Name: text}
	if namespace, name, ok := strings.Cut(text, "/"); ok {
		unit = plan.Unit{Namespace: namespace, Name: name}
	}
	// The name is both part of an object's name and a label's value.
	if len(validation.IsDNS1123Label(unit.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(unit.Name)) > 0 ||
		len(validation.IsValidLabelValue(unit.Name)) > 0 {
		return plan.Unit{}, fmt.Errorf("%q is not a unit's name: write [NAMESPACE/]NAME, each at most 63 lower-case letters, digits and '-'", text)
	}
	return unit, nil
}
