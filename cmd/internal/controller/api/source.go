package api

import (
	"regexp"
	"strings"
)

var chartVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// IsChartVersion reports whether a ref is one version, and not a range.
func IsChartVersion(ref string) bool { return chartVersion.MatchString(ref) }

// WithoutCredentials removes a URL's password, and over http its user too, which
// is often a token. It reports whether there was any.
func WithoutCredentials(url string) (string, bool) {
	scheme, rest, _ := strings.Cut(url, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(authority, "@")
	if at < 0 {
		return url, false
	}
	// Azure DevOps hands out URLs with the organisation as the user.
	userIsPublic := !strings.HasPrefix(scheme, "http") || authority[at+1:] == "dev.azure.com"
	if userIsPublic && !strings.Contains(authority[:at], ":") {
		return url, false
	}
	return scheme + "://" + rest[at+1:], true
}
