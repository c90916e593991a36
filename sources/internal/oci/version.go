package oci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// IsExact reports whether a version or a digest always names the same content.
func IsExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil || strings.HasPrefix(version, "sha256:")
}

// ChooseVersion returns the position of the version that is wanted, or else of the highest in its range.
func ChooseVersion(versions []string, wanted string) (int, error) {
	if at := slices.Index(versions, wanted); at >= 0 && wanted != "" {
		return at, nil
	}
	if wanted == "" {
		wanted = "*"
	}
	allowed, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, fmt.Errorf("%q is neither a version nor a range of them", wanted)
	}
	at := -1
	var best *semver.Version
	for i, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && allowed.Check(version) && (best == nil || version.GreaterThan(best)) {
			at, best = i, version
		}
	}
	if best == nil {
		return 0, fmt.Errorf("none of its %d versions matches %q", len(versions), wanted)
	}
	return at, nil
}
