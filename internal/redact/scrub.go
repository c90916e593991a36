package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// minScrubbedLength keeps a short value such as "1" or "on" from being masked in every message.
const minScrubbedLength = 4

// Scrubber removes known secret values from free text, such as the errors in
// which the API server echoes them. The zero value is ready, and safe for
// concurrent use.
type Scrubber struct {
	mu       sync.Mutex
	forms    map[string]bool
	replacer *strings.Replacer
}

// AddObject adds the secret values of an object.
func (s *Scrubber) AddObject(object map[string]any) {
	for _, value := range valuesAt(object, Paths(object)) {
		s.Add(value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			s.Add(string(decoded))
		}
	}
}

// AddPaths adds the values at some paths of an object.
func (s *Scrubber) AddPaths(object map[string]any, paths []string) {
	for _, value := range valuesAt(object, paths) {
		s.Add(value)
	}
}

// Add adds a value, in each of the encodings in which it may be echoed.
func (s *Scrubber) Add(value string) {
	if len(value) < minScrubbedLength || value == Marker {
		return
	}
	goQuoted := strconv.Quote(value)
	jsonQuoted, _ := json.Marshal(value) // a string always encodes
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forms == nil {
		s.forms = map[string]bool{}
	}
	for _, form := range []string{
		value, strings.TrimSpace(value), strings.Join(strings.Fields(value), " "),
		goQuoted[1 : len(goQuoted)-1], string(jsonQuoted[1 : len(jsonQuoted)-1]),
		base64.StdEncoding.EncodeToString([]byte(value)),
		url.QueryEscape(value), url.PathEscape(value),
	} {
		if len(form) >= minScrubbedLength {
			s.forms[form] = true
		}
	}
	s.replacer = nil
}

// Text returns text with Marker for each known value.
func (s *Scrubber) Text(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replacer == nil {
		// Replace the longest first. Otherwise the end of a value that starts with another value would show.
		forms := slices.SortedFunc(maps.Keys(s.forms), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		pairs := make([]string, 0, 2*len(forms))
		for _, form := range forms {
			pairs = append(pairs, form, Marker)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(text)
}

// Error returns err with its text scrubbed. errors.Is and errors.As still see the cause.
func (s *Scrubber) Error(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{text: s.Text(err.Error()), cause: err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }
