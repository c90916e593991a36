package health

import (
	"regexp"
	"slices"
	"strings"
)

// Controllers use many schemas for their status, but mostly the same English words.
var (
	failureWords = wordSet(`abort aborted blocked broken canceled cancelled cannot conflict conflicted crash crashed dead
		degraded denied err errored error errors exceeded exception expired fail failed failing failure failures fatal faulted
		forbidden invalid lost misconfigured missing noncompliant red refused rejected stalled stuck terminal timedout timeout unable
		unauthorized unhealthy unreachable unrecoverable unschedulable unsupported violation`)
	pausedWords = wordSet(`disabled halted hibernated paused stopped suspended`)
	// Any other word that ends in "ing" means work under way too.
	busyWords = wordSet(`init new outofsync partial partially progress queued scheduled submitted unavailable unready wait yellow`)
	goodWords = wordSet(`accepted active admitted applied approved available bound complete completed compliant configured
		connected created current deployed done enabled established exists finished green healthy initialized installed
		issued normal ok online operational passed programmed promoted provisioned ready reconciled running serving stable
		started succeeded success successful successfully synced synchronized up updated valid`)
	// These end in "ing", but do not mean work in progress.
	ingNouns = wordSet(`binding existing matching missing nothing running serving setting string warning`)

	wordPattern = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	acronymEnd  = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
)

func wordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// phrase is the lower-case words of a text such as "DNSNotReady" or "HEALTH_ERR".
type phrase []string

func phraseOf(text string) phrase {
	words := wordPattern.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func (p phrase) mentions(set map[string]bool) bool {
	return slices.ContainsFunc(p, func(word string) bool { return set[word] })
}

func (p phrase) last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1]
}

func (p phrase) negated() bool {
	return slices.ContainsFunc(p, func(word string) bool { return word == "not" || word == "non" || word == "no" })
}

func (p phrase) failure() bool {
	joined := strings.Join(p, "")
	return p.mentions(failureWords) && !p.negated() ||
		strings.Contains(joined, "notfound") || strings.Contains(joined, "noncompliant") || strings.Contains(joined, "timedout")
}

func (p phrase) busy() bool {
	return p.mentions(busyWords) || busyWords[strings.Join(p, "")] ||
		slices.ContainsFunc(p, func(word string) bool { return strings.HasSuffix(word, "ing") && !ingNouns[word] })
}

// meaning returns the status that the name of a phase or state implies, or "" if it is not recognised.
func (p phrase) meaning() Status {
	switch {
	case p.failure() || p.last() == "warning":
		return Degraded
	case p.negated() && p.mentions(goodWords), p.busy():
		return Progressing
	case p.mentions(pausedWords):
		return Suspended
	case p.mentions(goodWords):
		return Healthy
	}
	return ""
}
