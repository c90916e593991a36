package report

import (
	"html"
	"regexp"
	"strings"
)

// maxProseLength keeps one message from filling a comment.
const maxProseLength = 1000

var (
	plainWord   = regexp.MustCompile(`^([\pL\pN]+(['-][\pL\pN]+)*%?|[\d.]+|→|…|-)?$`)
	listNumber  = regexp.MustCompile(`^(\d+[.)]|-$)`)
	backtickRun = regexp.MustCompile("`+")
)

// prose makes untrusted text safe in Markdown, by putting every word with special characters in a code span.
// Backslash escapes are not enough, because a git host looks for @mentions, #references and links after it has
// removed them.
func prose(s string) string {
	words := splitWords(Printable(shorten(s, maxProseLength)))
	for i, word := range words {
		if i == 0 && listNumber.MatchString(word) {
			words[i] = code(word)
			continue
		}
		opened := strings.TrimLeft(word, "(")
		core := strings.TrimRight(opened, ").,;:")
		if !plainWord.MatchString(core) && !quotedCommand.MatchString(core) {
			words[i] = word[:len(word)-len(opened)] + code(core) + opened[len(core):]
		}
	}
	return strings.Join(words, " ")
}

// cell is prose for a table, where a bar ends the cell even inside a code span.
func cell(s string) string { return prose(strings.ReplaceAll(s, "|", "¦")) }

func code(s string) string {
	s = oneLine(shorten(s, maxProseLength))
	ticks := backticks(s, 1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// htmlCode is code for the inside of an HTML element, where Markdown is not read.
func htmlCode(s string) string {
	return "<code>" + html.EscapeString(oneLine(shorten(s, maxProseLength))) + "</code>"
}

func fenced(language, body string) string {
	fence := backticks(body, 3)
	return fence + language + "\n" + body + "\n" + fence + "\n"
}

// backticks returns a string of backticks that is longer than any in s.
func backticks(s string, atLeast int) string {
	for _, run := range backtickRun.FindAllString(s, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}
