package kustomize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	stagedName = regexp.MustCompile(`staged-\d+-(?:dir|file)`)
	// callChain matches the start of an error, which lists the kustomizations above the one that failed.
	callChain = regexp.MustCompile(`(?s)^.*(?:recursed accumulation of|couldn't make target for) path '/(staged-\d+-dir)': `)
	// quotedInput matches where Kustomize repeats its input, which may hold secrets.
	quotedInput = regexp.MustCompile("(?s) with config: `.*`| in object .*|literal sources \\[.*\\]| \\[patch: .*\\]")
	noise       = regexp.MustCompile(`accumulating (?:resources|components): |accumulateDirectory: "|accumulation err='.*': |\.\./|/(?:staged-\d+-dir/)?(staged-)`)
	escapes     = regexp.MustCompile(`\\+(")`)
	noTarget    = regexp.MustCompile(`no resource matches strategic merge patch \\*"(\w+)\.[^/]*/([^"\\]+)\.([^."\\]+)`)
	noBase      = regexp.MustCompile(`Kind:\\*"(\w+)\\*".* Name:\\*"([^"\\]*).*does not exist; cannot merge or replace`)
	conflict    = regexp.MustCompile(regexp.QuoteMeta(originAnnotation) + `\\*":\\*"(\d+)`)
	repeatedID  = regexp.MustCompile(`already registered id: (\w+)\.[^/]*/([^\s'"\\]+)\.([^.\s'"\\]+)`)
)

// explain rewords an error of Kustomize's, in terms of the user's files.
func (b *build) explain(err error, top string) error {
	message, file := err.Error(), b.names[top]
	if match := callChain.FindStringSubmatch(message); match != nil {
		message, file = message[len(match[0]):], b.names[match[1]]
	}
	if known := b.reword(message); known != "" {
		return fmt.Errorf("%s: %s", file, known)
	}
	message = b.Reader.Scrubber().Text(quotedInput.ReplaceAllString(message, ""))
	message, _, _ = strings.Cut(message, "\n")
	message = escapes.ReplaceAllString(noise.ReplaceAllString(message, "$1"), "$1")
	if strings.Count(message, `"`)%2 == 1 {
		message = strings.TrimSuffix(message, `"`)
	}
	message = stagedName.ReplaceAllStringFunc(message, func(name string) string { return b.names[name] })
	return fmt.Errorf("%s: %s", file, message)
}

// reword returns a clearer message for the most common errors, and "" for any other.
func (b *build) reword(message string) string {
	if id := repeatedID.FindStringSubmatch(message); id != nil {
		return fmt.Sprintf("%s %s is defined twice, %s; keep one", id[1], id[2], b.definitions(id[1], id[2]))
	}
	if id := noTarget.FindStringSubmatch(message); id != nil {
		return fmt.Sprintf("no single resource is the %s %s that a patch or a generator is for; check its name, namespace and apiVersion", id[1], id[2])
	}
	if id := noBase.FindStringSubmatch(message); id != nil {
		return fmt.Sprintf("no resource is the %s %s that a generator merges or replaces; check its name and namespace", id[1], id[2])
	}
	if !strings.Contains(message, "produces ID conflict") {
		return ""
	}
	var places []string
	for _, match := range conflict.FindAllStringSubmatch(message, -1) {
		if origin, ok := b.originOf(match[1]); ok {
			places = append(places, origin.String())
		}
	}
	return "in one namespace, the objects at " + strings.Join(places, " and ") + " would be the same; rename one"
}

// definitions says where an object came from, given its name after any prefix and suffix.
func (b *build) definitions(kind, name string) string {
	var exact, partial []string
	for _, object := range b.staged {
		switch id := object.ID(); {
		case id.Kind == kind && id.Name == name:
			exact = append(exact, object.Origin.String())
		case id.Kind == kind && strings.Contains(name, id.Name):
			partial = append(partial, object.Origin.String())
		}
	}
	if len(exact) < 2 {
		exact = append(exact, partial...)
	}
	switch places := slices.Compact(exact); len(places) {
	case 0:
		return "by generators"
	case 1:
		return "since " + places[0] + " is included twice or a generator makes it too"
	default:
		return "at " + strings.Join(places, " and ")
	}
}
