package decode

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
)

var (
	yamlErrorForm = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`(?s)^unknown anchor '(.*)' referenced$`)
	// The library numbers the lines of these errors from 0, and those of the others from 1.
	grammarError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

const (
	indentHint = "check the indentation, and quote any value with special characters"
	tabHint    = "indent with spaces, not tabs"
)

var yamlHints = map[string]string{
	"did not find expected key":                              indentHint,
	"did not find expected '-' indicator":                    indentHint,
	"mapping values are not allowed in this context":         `check the indentation, and quote any value that holds ": "`,
	"could not find expected ':'":                            "check the indentation, and that each key ends in a colon and a space",
	"found character that cannot start any token":            tabHint + ", and quote a value that starts with @, % or `",
	"found a tab character that violates indentation":        tabHint,
	"found unexpected end of stream":                         "a quote is not closed",
	"found unknown escape character":                         "use single quotes around text with backslashes",
	"block sequence entries are not allowed in this context": indentHint,
}

// commonMistakes explain a syntax error better than the parser does, if their pattern is in the text.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?m)^<<<<<<< `), "an unresolved merge conflict starts here"},
	{regexp.MustCompile("(?m)^```"), "this is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *(\w+:)?\x{00a0}`), "this line has a no-break space; type an ordinary one"},
	{regexp.MustCompile(`(?m)^//`), "neither YAML nor JSON has // comments"},
}

func yamlSyntaxError(text []byte, err error) error {
	line, problem := splitYAMLError(err)
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		line = lineAt(text, bytes.Index(text, []byte("*"+anchor[1])))
		return &Error{Line: line, Message: "invalid YAML: an alias names no anchor; quote a value that starts with *"}
	}
	for _, mistake := range commonMistakes {
		if at := mistake.pattern.FindIndex(text); at != nil {
			return &Error{Line: lineAt(text, at[0]), Message: "invalid YAML: " + mistake.message}
		}
	}
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return tooDeep(max(line, 1))
	case problem == "control characters are not allowed":
		line = lineAt(text, bytes.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	case strings.HasPrefix(problem, "did not find expected ',' or"):
		line++ // where the bracket opens
	case grammarError.MatchString(problem):
		line = problemLine(text, problem, line) + 1
	case strings.Contains(problem, "tab character"):
		line = problemLine(text, problem, line)
	}
	if hint, ok := yamlHints[problem]; ok {
		problem += "; " + hint
	}
	return &Error{Line: max(line, 1), Message: "invalid YAML: " + problem}
}

func splitYAMLError(err error) (line int, problem string) {
	parts := yamlErrorForm.FindStringSubmatch(err.Error())
	if parts == nil {
		return 0, "it cannot be parsed"
	}
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// problemLine returns the line of the error according to version 2 of the parser.
// Version 3 gives only the line on which the enclosing block starts.
func problemLine(text []byte, problem string, fallback int) int {
	for decoder := yamlv2.NewDecoder(bytes.NewReader(text)); ; {
		if err := decoder.Decode(&syntaxOnly{}); err != nil {
			if line, found := splitYAMLError(err); found == problem {
				return line
			}
			return fallback
		}
	}
}

// syntaxOnly is a target for decoding that checks the syntax, and does not expand aliases.
type syntaxOnly struct{}

func (*syntaxOnly) UnmarshalYAML(func(any) error) error { return nil }
