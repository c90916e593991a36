package report

import (
	"fmt"
	"io"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Tree prints nested units, each beneath its parent.
func Tree(w io.Writer, units []plan.NestedUnit, style Style) error {
	for _, unit := range units {
		if _, err := fmt.Fprintln(w, Printable(unit.Unit.String()+" "+unit.Reason)); err != nil {
			return err
		}
	}
	return nil
}
