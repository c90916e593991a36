package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// Retry says how long a failed write is worth trying again.
type Retry int

const (
	// Never is for a write that the server has refused for good.
	Never Retry = iota
	// Briefly is for a dead API, which must not hold up the rest.
	Briefly
	// WhileProgressing is for a write that needs some other object.
	WhileProgressing
	// UntilTimeout is for a server or webhook that is down, or a kind that an operator will install.
	UntilTimeout
)

// ErrScope means that an object was planned under the wrong identity, before its kind was served.
var ErrScope = errors.New("its kind has another scope than was assumed")

// ImmutableError is the server's refusal to change fields of an object that exists.
type ImmutableError struct {
	Fields []string
	advice string
}

func (e *ImmutableError) Error() string {
	return strings.Join(e.Fields, ", ") + " cannot be changed in place" + e.advice
}

var errStillDeleting = errors.New("the old object is still being deleted")

// RetryOf classifies the error of a write.
func RetryOf(err error) Retry {
	var status apierrors.APIStatus
	var transport interface{ Timeout() bool } // any error of the network
	switch {
	case errors.Is(err, cluster.ErrUnavailable):
		return Briefly
	case isSchemaError(err):
		return Never
	case isDependencyError(err):
		return WhileProgressing
	case meta.IsNoMatchError(err), errors.Is(err, errStillDeleting), errors.Is(err, ErrScope), errors.As(err, &transport), isWebhookDown(err),
		apierrors.IsConflict(err), apierrors.IsTooManyRequests(err), strings.Contains(err.Error(), "when reading response body"),
		errors.As(err, &status) && status.Status().Code >= 500:
		return UntilTimeout
	default:
		return Never
	}
}

// isSchemaError recognises a manifest that does not fit its kind. The server reports that as a 500.
func isSchemaError(err error) bool {
	return strings.Contains(err.Error(), "failed to create typed patch object")
}

var missingObject = regexp.MustCompile(`not found|no \w+ with name .* was found`)

// isDependencyError recognises a write that needs another object, such as a pod's ServiceAccount.
func isDependencyError(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && missingObject.MatchString(err.Error())
}

func isWebhookDown(err error) bool {
	return strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for")
}

func missingNamespace(err error) (string, bool) {
	if details := detailsOf(err); apierrors.IsNotFound(err) && details.Kind == "namespaces" {
		return details.Name, true
	}
	return "", false
}

func detailsOf(err error) metav1.StatusDetails {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		return *status.Status().Details
	}
	return metav1.StatusDetails{}
}

var immutability = regexp.MustCompile(`(?i)immutable|may not change|may not be changed|cannot change|cannot be (changed|modified|updated)|` +
	`updates to .* are forbidden|updates may not change|existing toleration can not be modified|can not be less than`)

// immutableFields returns the fields that cannot be changed, or nothing if the
// object is also invalid in any other way.
func immutableFields(err error) []string {
	if !apierrors.IsInvalid(err) {
		return nil
	}
	var fixed []string
	for _, cause := range detailsOf(err).Causes {
		if !immutability.MatchString(cause.Message) {
			return nil
		}
		fixed = append(fixed, cause.Field)
	}
	return slices.Compact(fixed)
}

// isMergeError recognises what goes wrong when a valid manifest is
// merged with a live object: two ports of one name, or a leftover default.
func isMergeError(err error) bool {
	return strings.Contains(err.Error(), "failed to create typed live object") ||
		slices.ContainsFunc(detailsOf(err).Causes, func(cause metav1.StatusCause) bool {
			return cause.Type == metav1.CauseTypeFieldValueDuplicate || strings.HasSuffix(cause.Field, ".rollingUpdate") ||
				strings.Contains(cause.Message, "must be unique") || strings.Contains(cause.Message, "may not be specified when")
		})
}

var allocated = regexp.MustCompile(`^Invalid value: (?:\[\]string\{|\[)?"?([^":]+)"?.*already allocated`)

// clashesWithOld recognises a replacement that is refused only because the old object still holds its address or port.
func clashesWithOld(err error, old *unstructured.Unstructured) bool {
	held := []string{nested.Text(old.Object, "spec", "clusterIP")}
	for _, port := range nested.Maps(old.Object, "spec", "ports") {
		held = append(held, fmt.Sprint(port["nodePort"]))
	}
	causes := detailsOf(err).Causes
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		match := allocated.FindStringSubmatch(cause.Message)
		return match == nil || !slices.Contains(held, match[1])
	})
}

var schemaPreamble = regexp.MustCompile(`failed to create typed patch object \([^)]*\): (errors:\s*)?`)

// explain adds what to do to the server's own words.
func explain(err error) error {
	text := strings.Join(strings.Fields(schemaPreamble.ReplaceAllString(err.Error(), "")), " ")
	switch lower := strings.ToLower(text); {
	case strings.Contains(text, "field not declared in schema"):
		text = "unknown field " + strings.TrimPrefix(strings.ReplaceAll(text, ": field not declared in schema", ""), ".") + "; check its spelling and indentation"
	case strings.Contains(text, "duplicate entries for key"):
		text += "; keep one of them"
	case strings.Contains(text, "omits key field"), strings.Contains(text, "omits all key fields"):
		text += "; the kind's schema needs that field on every item, so write it out (for a port, protocol: TCP)"
	case isSchemaError(err):
		text += "; give the field a value of the right type"
	case strings.Contains(lower, "webhook") && (strings.Contains(lower, "dry run") || strings.Contains(lower, "dry-run") || strings.Contains(lower, "dryrun")):
		text += "; to apply it without a dry run, annotate it with gitopsctl.io/dry-run: skip"
	default:
		return err
	}
	return errors.New(text)
}
