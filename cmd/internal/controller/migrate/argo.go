package migrate

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// usualOptions ask for what a sync always does.
var usualOptions = []string{
	"ServerSideApply=true", "ApplyOutOfSyncOnly=true", "PruneLast=true", "RespectIgnoreDifferences=true",
	"SkipDryRunOnMissingResource=true", "FailOnSharedResource=true", "Validate=true", "CreateNamespace=false",
}

func (c *converter) fromArgo(o *object) *draft {
	spec := o.spec
	d := newDraft(o, "argocd", "")
	destination := spec.part("destination")
	server, name := strings.TrimSuffix(destination.text("server"), "/"), destination.text("name")
	if server != "" && server != "https://kubernetes.default.svc" || name != "" && name != "in-cluster" {
		d.impossible = "it deploys to another cluster; run a controller there"
	}
	d.Spec.DefaultNamespace = destination.text("namespace")
	if project := spec.text("project"); project != "" && project != "default" {
		d.Spec.Approval = api.Always
		d.notes = append(d.notes, fmt.Sprintf("the limits of project %s are not carried over, and %s may do anything; "+
			"approval is Always until you have chosen an account", project, api.AdminAccount))
	}
	sources := spec.parts("sources")
	if len(sources) == 0 {
		sources = append(sources, spec.part("source"))
	}
	if len(sources) > 1 {
		d.impossible = "it has several sources; write a GitSync for each"
		return d
	}
	c.argoSource(d, sources[0])
	keepsObjects := d.argoSyncPolicy(spec.part("syncPolicy"))
	for _, entry := range spec.parts("ignoreDifferences") {
		d.argoIgnore(entry)
	}
	if slices.ContainsFunc(o.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, "resources-finalizer.argocd.argoproj.io") }) {
		if !keepsObjects {
			d.Spec.DeletionPolicy = api.DeleteObjects
		}
		d.notes = append(d.notes, "before you delete the Application, remove its finalizer, or Argo CD deletes its objects")
	}
	spec.claim("revisionHistoryLimit", "info")
	return d
}

func (c *converter) argoSource(d *draft, source *fields) {
	url, chart := source.text("repoURL"), source.text("chart")
	// Argo CD writes a chart registry with no scheme.
	if chart != "" && !strings.Contains(url, "://") {
		url, chart = "oci://"+strings.TrimSuffix(url, "/")+"/"+chart, ""
	}
	d.setURL(url)
	d.Spec.Helm.Chart, d.Spec.Source.Path = chart, source.text("path")
	if ref := source.text("targetRevision"); ref != "HEAD" {
		d.Spec.Source.Ref = ref
	}
	if d.Spec.IsPackagedChart() && !api.IsChartVersion(d.Spec.Source.Ref) {
		d.notes = append(d.notes, "set spec.source.ref to the chart's exact version")
	}
	if secret := c.argoSecret(d.Spec.Source.URL); secret != nil {
		d.Spec.Source.SecretRef = d.secretRef(cmp.Or(secret.GetNamespace(), d.origin), secret.GetName())
	} else {
		d.notes = append(d.notes, "the file has no Secret for this repository; if it is private, set spec.source.secretRef")
	}
	// Argo CD names a release after its Application, and any path may be a chart.
	d.Spec.Helm.ReleaseName = d.Name[:min(len(d.Name), 53)]
	d.argoHelm(source.part("helm"))
	directory := source.part("directory")
	if !directory.flag("recurse") && !source.has("helm") && !source.has("kustomize") && !d.Spec.IsPackagedChart() {
		d.notes = append(d.notes, "if the path is a plain folder, its subfolders are now read too; list them in .sourceignore to leave them out")
	}
	source.claim("name")
	d.reshaped = slices.Concat(d.reshaped, directory.unread(), source.claim("kustomize", "plugin"))
}

// argoSecret finds the repository's own Secret, or else the credential template with the longest prefix.
func (c *converter) argoSecret(url string) *object {
	var best *object
	longest := 0
	for _, o := range c.objects {
		address := secretURL(o)
		switch o.GetLabels()["argocd.argoproj.io/secret-type"] {
		case "repository":
			if identity := repos.Identity(address); identity != "" && identity == repos.Identity(url) {
				return o
			}
		case "repo-creds":
			if strings.HasPrefix(url, address) && len(address) > longest {
				best, longest = o, len(address)
			}
		}
	}
	return best
}

func secretURL(secret *object) string {
	decoded, _ := base64.StdEncoding.DecodeString(nested.Text(secret.Object, "data", "url"))
	return strings.TrimSpace(cmp.Or(nested.Text(secret.Object, "stringData", "url"), string(decoded)))
}

func (d *draft) argoHelm(helm *fields) {
	d.Spec.Helm.ReleaseName = cmp.Or(helm.text("releaseName"), d.Spec.Helm.ReleaseName)
	d.Spec.Helm.ValuesFiles, d.Spec.Helm.SkipCRDs = helm.texts("valueFiles"), helm.flag("skipCrds")
	values, text := take[map[string]any](helm, "valuesObject", "a map"), helm.text("values")
	if values == nil {
		documents, err := decode.Documents([]byte(text))
		if err != nil {
			d.faults = append(d.faults, fmt.Sprintf("%s.values: %v", helm.path, err))
		} else if len(documents) > 0 {
			if values, _ = documents[0].Value.(map[string]any); values == nil {
				d.faults = append(d.faults, helm.path+".values must hold a map")
			}
		}
	}
	if values == nil {
		values = map[string]any{}
	}
	for _, parameter := range helm.parts("parameters") {
		if err := setParameter(values, parameter.text("name"), parameter.text("value"), parameter.flag("forceString")); err != nil {
			d.faults = append(d.faults, parameter.path+" is not what helm --set takes")
		}
	}
	if len(values) > 0 {
		d.Spec.Helm.Values, _ = json.Marshal(values) // decoded JSON always encodes
	}
	helm.claim("version")
	d.reshaped = append(d.reshaped, helm.unread()...)
}

// setParameter does as helm --set does. Argo CD escapes the commas of a value that is not a {list}.
func setParameter(values map[string]any, name, value string, forceString bool) error {
	if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
		value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
	}
	if forceString {
		return strvals.ParseIntoString(name+"="+value, values)
	}
	return strvals.ParseInto(name+"="+value, values)
}

// argoSyncPolicy reports whether the objects were to outlive the Application, at least until someone confirmed.
func (d *draft) argoSyncPolicy(policy *fields) (keepsObjects bool) {
	automated := policy.part("automated")
	switchedOff := automated.has("enabled") && !automated.flag("enabled")
	d.Spec.Prune = new(automated.flag("prune"))
	if selfHeal := automated.flag("selfHeal"); !policy.has("automated") || switchedOff {
		d.Spec.Approval = api.Always
	} else if !selfHeal {
		d.notes = append(d.notes, "selfHeal was off, but a GitSync always repairs drift")
	}
	policy.claim("retry")
	for _, option := range policy.texts("syncOptions") {
		switch {
		case option == "CreateNamespace=true":
			d.notes = append(d.notes, fmt.Sprintf("CreateNamespace is not carried over; namespace %s must exist, or be in the repository", d.Spec.DefaultNamespace))
		case option == "Prune=false":
			d.Spec.Prune = new(false)
		case option == "Prune=confirm":
			d.Spec.Prune = new(false)
			d.notes = append(d.notes, "pruning needed confirmation, so prune is off; a policy can hold deletions instead")
		case option == "Delete=false", option == "Delete=confirm":
			keepsObjects = true
		case !slices.Contains(usualOptions, option):
			d.unread = append(d.unread, "the sync option "+option)
		}
	}
	return keepsObjects
}

func (d *draft) argoIgnore(entry *fields) {
	selector := func(key string) string { return strings.TrimPrefix(entry.text(key), "*") }
	rule := api.IgnoreRule{
		Group: selector("group"), Kind: selector("kind"), Namespace: selector("namespace"), Name: selector("name"),
		Paths: entry.texts("jsonPointers"),
	}
	if len(rule.Paths) > 0 {
		d.Spec.Ignore = append(d.Spec.Ignore, rule)
	}
	d.reshaped = append(d.reshaped, entry.unread()...)
}
