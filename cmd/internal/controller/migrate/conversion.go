package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// conversion is a GitSync that is being made from a Kustomization or an Application, the original.
type conversion struct {
	*api.GitSync
	// problems are mistakes in the original. Each is an error.
	notes, problems []string
	// skipReason says why there can be no GitSync.
	skipReason string
	// renderFields were not carried over, and the objects would come out differently without them.
	renderFields []string
	// otherFields are the rest of the fields that were not carried over.
	otherFields []string
	// originalNamespace holds the original's Secrets and accounts.
	originalNamespace string
}

// newConversion keeps the namespace of an original that has an account of its own. Any other
// original ran as cluster-admin, so its GitSync goes where the gitops-admin account is.
func newConversion(o *object, defaultNamespace, account string) *conversion {
	conv := &conversion{originalNamespace: cmp.Or(o.GetNamespace(), defaultNamespace)}
	conv.GitSync = api.NewGitSync(plan.Unit{Namespace: namespaceFor(conv.originalNamespace, account), Name: o.GetName()})
	conv.Spec.ServiceAccountName = cmp.Or(account, api.AdminAccount)
	if len(validation.IsDNS1123Subdomain(conv.Name)) > 0 || len(conv.Name) > validation.LabelValueMaxLength {
		conv.skipReason = "a GitSync's name is 1 to 63 lower-case letters, digits, '.' and '-'"
	}
	return conv
}

func namespaceFor(original, account string) string {
	if account == "" {
		return api.SystemNamespace
	}
	return original
}

// noteCopy notes an object that has to be copied to where the GitSync is.
func (conv *conversion) noteCopy(kind, namespace, name string) {
	if namespace != conv.Namespace {
		conv.notes = append(conv.notes, fmt.Sprintf("copy %s %s/%s to namespace %s", kind, namespace, name, conv.Namespace))
	}
}

func (conv *conversion) secretRef(namespace, name string) *api.SecretRef {
	if name == "" {
		return nil
	}
	conv.noteCopy("Secret", namespace, name)
	return &api.SecretRef{Name: name}
}

// setURL leaves out credentials, which would end up in a spec and on a terminal.
func (conv *conversion) setURL(url string) {
	url, hadCredentials := api.WithoutCredentials(url)
	if hadCredentials {
		conv.notes = append(conv.notes, "the user and password are left out of the URL; put them in a Secret, and set spec.source.secretRef")
	}
	if url == "" {
		conv.skipReason = "it names no repository"
	}
	conv.Spec.Source.URL = url
}

func (conv *conversion) duration(f *fields, key string) metav1.Duration {
	text := f.text(key)
	value, err := time.ParseDuration(cmp.Or(text, "0"))
	if err != nil {
		conv.problems = append(conv.problems, fmt.Sprintf("%s.%s is %q, which is not a duration such as 10m", f.path, key, text))
	}
	if value > 0 {
		value = max(value, time.Second)
	}
	return metav1.Duration{Duration: value}
}

// finish lists what was left unread. A GitSync that would change the objects is made manual.
func (conv *conversion) finish(o *object) {
	if unread := slices.Concat(conv.otherFields, o.spec.unread()); len(unread) > 0 {
		conv.notes = append(conv.notes, "not carried over: "+strings.Join(unread, ", "))
	}
	if len(conv.renderFields) > 0 {
		conv.Spec.Approval = api.Always
		conv.notes = append(conv.notes, "not carried over, so the objects may differ: "+strings.Join(conv.renderFields, ", ")+
			". Move that into the repository; until then, approval is Always")
	}
}
