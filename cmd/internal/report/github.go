package report

import (
	"fmt"
	"io"
	"strings"
)

var (
	escapeCommandData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	escapeCommandProperty = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// writeGitHub writes GitHub Actions workflow commands, one to a line.
func writeGitHub(w io.Writer, r review, style Style) error {
	property := func(s string) string { return escapeCommandProperty.Replace(Printable(s)) }
	data := func(s string) string { return escapeCommandData.Replace(Printable(s)) }

	var out strings.Builder
	fmt.Fprintf(&out, "::notice title=gitopsctl%%3A %s::%s\n", r.verdict(), data(r.headline()+"\n"+r.summary()))
	for _, a := range annotations(r, style.now()) {
		place := ""
		if a.file != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property(a.file), a.line)
		}
		if a.severity == severityNote {
			a.severity = "notice"
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", a.severity, place, property(a.rule), data(a.message))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
