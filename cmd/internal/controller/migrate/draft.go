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

// draft is a GitSync in the making.
type draft struct {
	*api.GitSync
	notes, faults []string
	// impossible says why there can be no GitSync.
	impossible string
	// reshaped are the fields without which the objects would come out differently.
	reshaped []string
	// unread are the other fields that were not carried over.
	unread []string
	// origin is the namespace in which the original's Secrets and accounts are.
	origin string
}

// newDraft keeps the namespace of an original that has an account of its own. The
// others ran as cluster-admin, and so go where the gitops-admin account is.
func newDraft(o *object, defaultNamespace, account string) *draft {
	d := &draft{origin: cmp.Or(o.GetNamespace(), defaultNamespace)}
	d.GitSync = api.NewGitSync(plan.Unit{Namespace: namespaceFor(d.origin, account), Name: o.GetName()})
	d.Spec.ServiceAccountName = cmp.Or(account, api.AdminAccount)
	if len(validation.IsDNS1123Subdomain(d.Name)) > 0 || len(d.Name) > validation.LabelValueMaxLength {
		d.impossible = "a GitSync's name is 1 to 63 lower-case letters, digits, '.' and '-'"
	}
	return d
}

func namespaceFor(origin, account string) string {
	if account == "" {
		return api.SystemNamespace
	}
	return origin
}

// needs notes an object that has to be copied to where the GitSync is.
func (d *draft) needs(kind, namespace, name string) {
	if namespace != d.Namespace {
		d.notes = append(d.notes, fmt.Sprintf("copy %s %s/%s to namespace %s", kind, namespace, name, d.Namespace))
	}
}

func (d *draft) secretRef(namespace, name string) *api.SecretRef {
	if name == "" {
		return nil
	}
	d.needs("Secret", namespace, name)
	return &api.SecretRef{Name: name}
}

// setURL leaves out credentials, which would end up in a spec and on a terminal.
func (d *draft) setURL(url string) {
	url, hadCredentials := api.WithoutCredentials(url)
	if hadCredentials {
		d.notes = append(d.notes, "the user and password are left out of the URL; put them in a Secret, and set spec.source.secretRef")
	}
	if url == "" {
		d.impossible = "it names no repository"
	}
	d.Spec.Source.URL = url
}

func (d *draft) duration(f *fields, key string) metav1.Duration {
	text := f.text(key)
	value, err := time.ParseDuration(cmp.Or(text, "0"))
	if err != nil {
		d.faults = append(d.faults, fmt.Sprintf("%s.%s is %q, which is not a duration such as 10m", f.path, key, text))
	}
	if value > 0 {
		value = max(value, time.Second)
	}
	return metav1.Duration{Duration: value}
}

// finish lists what was left unread. A GitSync that would change the objects is made manual.
func (d *draft) finish(o *object) {
	if unread := slices.Concat(d.unread, o.spec.unread()); len(unread) > 0 {
		d.notes = append(d.notes, "not carried over: "+strings.Join(unread, ", "))
	}
	if len(d.reshaped) > 0 {
		d.Spec.Approval = api.Always
		d.notes = append(d.notes, "not carried over, so the objects may differ: "+strings.Join(d.reshaped, ", ")+
			". Move that into the repository; until then, approval is Always")
	}
}
