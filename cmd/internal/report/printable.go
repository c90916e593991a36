package report

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable escapes the characters that a terminal would act on, or that reorder or hide nearby text. It keeps
// newlines and tabs.
func Printable(s string) string {
	return escapeUnsafe(strings.ToValidUTF8(s, "\ufffd"))
}

// oneLine is Printable for a place that has room for a single line.
func oneLine(s string) string {
	return strings.ReplaceAll(Printable(s), "\n", `\n`)
}

func escapeUnsafe(s string) string {
	if !strings.ContainsFunc(s, isUnsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if isUnsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isUnsafe(r rune) bool {
	switch r {
	case '\n', '\t':
		return false
	case '\u200b', '\u2028', '\u2029', '\ufeff': // invisible, or a line break to some readers
		return true
	}
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// shorten cuts s to at most limit characters. A string that was cut ends in "…".
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	return string(runes[:max(limit-1, 0)]) + "…"
}
