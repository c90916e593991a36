// Package placeholder makes the text that stands for a value that is not known.
//
// A placeholder can be recognised wherever it turns up. So it can pass from one
// unit into the definition of the next, and the next render can still tell
// which fields it reaches.
package placeholder

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// length makes a placeholder valid as base64. It is also valid as a name and as a label.
const length = 24

var pattern = regexp.MustCompile(`unknown[0-9a-f]{17}|encrypted[0-9a-f]{15}`)

// Missing stands for a value that could not be found. The same seed, such as a
// variable's name, always gives the same text.
func Missing(seed string) string { return withPrefix("unknown", seed) }

// Encrypted stands for a value that could not be decrypted. It changes when the ciphertext does.
func Encrypted(ciphertext string) string { return withPrefix("encrypted", ciphertext) }

func withPrefix(prefix, seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return (prefix + hex.EncodeToString(sum[:]))[:length]
}

// In reports whether text holds a placeholder.
func In(text string) bool { return pattern.MatchString(text) }

// Is reports whether text is one placeholder, and nothing else.
func Is(text string) bool { return len(text) == length && In(text) }

// All returns the placeholders in text.
func All(text string) []string { return pattern.FindAllString(text, -1) }

// Vary gives each placeholder in text another value.
func Vary(text string) string { return pattern.ReplaceAllStringFunc(text, Missing) }
