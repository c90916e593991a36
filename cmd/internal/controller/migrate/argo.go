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
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/inputs"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/revisions"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// usualOptions ask for what a sync always does.
var usualOptions = []string{
	"ServerSideApply=true", "ApplyOutOfSyncOnly=true", "PruneLast=true", "RespectIgnoreDifferences=true",
	"SkipDryRunOnMissingResource=true", "FailOnSharedResource=true", "Validate=true", "CreateNamespace=false",
}

func (c *converter) fromArgo(o *object) *conversion {
	spec := o.spec
	conv := newConversion(o, "argocd", "")
	destination := spec.part("destination")
	server, name := strings.TrimSuffix(destination.text("server"), "/"), destination.text("name")
	if server != "" && server != "https://kubernetes.default.svc" || name != "" && name != "in-cluster" {
		conv.skipReason = "it deploys to another cluster; run a controller there"
	}
	conv.Spec.DefaultNamespace = destination.text("namespace")
	if project := spec.text("project"); project != "" && project != "default" {
		conv.Spec.Approval = api.Always
		conv.notes = append(conv.notes, fmt.Sprintf("the limits of project %s are not carried over, and %s may do anything; "+
			"approval is Always until you have chosen an account", project, api.AdminAccount))
	}
	sources := spec.parts("sources")
	if len(sources) == 0 {
		sources = append(sources, spec.part("source"))
	}
	if len(sources) > 1 {
		conv.skipReason = "it has several sources; write a GitSync for each"
		return conv
	}
	c.argoSource(conv, sources[0])
	keepsObjects := conv.argoSyncPolicy(spec.part("syncPolicy"))
	for _, entry := range spec.parts("ignoreDifferences") {
		conv.argoIgnore(entry)
	}
	if slices.ContainsFunc(o.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, "resources-finalizer.argocd.argoproj.io") }) {
		if !keepsObjects {
			conv.Spec.DeletionPolicy = api.DeleteObjects
		}
		conv.notes = append(conv.notes, "before you delete the Application, remove its finalizer, or Argo CD deletes its objects")
	}
	spec.markRead("revisionHistoryLimit", "info")
	return conv
}

func (c *converter) argoSource(conv *conversion, source *fields) {
	url, chart := source.text("repoURL"), source.text("chart")
	// Argo CD writes a chart registry with no scheme.
	if chart != "" && !strings.Contains(url, "://") {
		url, chart = "oci://"+strings.TrimSuffix(url, "/")+"/"+chart, ""
	}
	conv.setURL(url)
	conv.Spec.Helm.Chart, conv.Spec.Source.Path = chart, source.text("path")
	if ref := source.text("targetRevision"); ref != "HEAD" {
		conv.Spec.Source.Ref = ref
	}
	if inputs.IsPackagedChart(conv.Spec) && !api.IsChartVersion(conv.Spec.Source.Ref) {
		conv.notes = append(conv.notes, "set spec.source.ref to the chart's exact version")
	}
	if secret := c.argoSecret(conv.Spec.Source.URL); secret != nil {
		conv.Spec.Source.SecretRef = conv.secretRef(cmp.Or(secret.GetNamespace(), conv.originalNamespace), secret.GetName())
	} else {
		conv.notes = append(conv.notes, "the file has no Secret for this repository; if it is private, set spec.source.secretRef")
	}
	// Argo CD names a release after its Application, and any path may be a chart.
	conv.Spec.Helm.ReleaseName = conv.Name[:min(len(conv.Name), 53)]
	conv.argoHelm(source.part("helm"))
	directory := source.part("directory")
	if !directory.flag("recurse") && !source.has("helm") && !source.has("kustomize") && !inputs.IsPackagedChart(conv.Spec) {
		conv.notes = append(conv.notes, "if the path is a plain folder, its subfolders are now read too; list them in .sourceignore to leave them out")
	}
	source.markRead("name")
	conv.renderFields = slices.Concat(conv.renderFields, directory.unread(), source.markRead("kustomize", "plugin"))
}

// argoSecret finds the repository's own Secret, or else the credential template with the longest prefix.
func (c *converter) argoSecret(url string) *object {
	var best *object
	longest := 0
	for _, o := range c.objects {
		address := secretURL(o)
		switch o.GetLabels()["argocd.argoproj.io/secret-type"] {
		case "repository":
			if identity := revisions.Identity(address); identity != "" && identity == revisions.Identity(url) {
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

func (conv *conversion) argoHelm(helm *fields) {
	conv.Spec.Helm.ReleaseName = cmp.Or(helm.text("releaseName"), conv.Spec.Helm.ReleaseName)
	conv.Spec.Helm.ValuesFiles, conv.Spec.Helm.SkipCRDs = helm.texts("valueFiles"), helm.flag("skipCrds")
	values, text := take[map[string]any](helm, "valuesObject", "a map"), helm.text("values")
	if values == nil {
		documents, err := decode.Documents([]byte(text))
		if err != nil {
			conv.problems = append(conv.problems, fmt.Sprintf("%s.values: %v", helm.path, err))
		} else if len(documents) > 0 {
			if values, _ = documents[0].Value.(map[string]any); values == nil {
				conv.problems = append(conv.problems, helm.path+".values must hold a map")
			}
		}
	}
	if values == nil {
		values = map[string]any{}
	}
	for _, parameter := range helm.parts("parameters") {
		if err := setParameter(values, parameter.text("name"), parameter.text("value"), parameter.flag("forceString")); err != nil {
			conv.problems = append(conv.problems, parameter.path+" is not what helm --set takes")
		}
	}
	if len(values) > 0 {
		conv.Spec.Helm.Values, _ = json.Marshal(values) // decoded JSON always encodes
	}
	helm.markRead("version")
	conv.renderFields = append(conv.renderFields, helm.unread()...)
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
func (conv *conversion) argoSyncPolicy(policy *fields) (keepsObjects bool) {
	automated := policy.part("automated")
	switchedOff := automated.has("enabled") && !automated.flag("enabled")
	conv.Spec.Prune = new(automated.flag("prune"))
	if selfHeal := automated.flag("selfHeal"); !policy.has("automated") || switchedOff {
		conv.Spec.Approval = api.Always
	} else if !selfHeal {
		conv.notes = append(conv.notes, "selfHeal was off, but a GitSync always repairs drift")
	}
	policy.markRead("retry")
	for _, option := range policy.texts("syncOptions") {
		switch {
		case option == "CreateNamespace=true":
			conv.notes = append(conv.notes, fmt.Sprintf("CreateNamespace is not carried over; namespace %s must exist, or be in the repository", conv.Spec.DefaultNamespace))
		case option == "Prune=false":
			conv.Spec.Prune = new(false)
		case option == "Prune=confirm":
			conv.Spec.Prune = new(false)
			conv.notes = append(conv.notes, "pruning needed confirmation, so prune is off; a policy can hold deletions instead")
		case option == "Delete=false", option == "Delete=confirm":
			keepsObjects = true
		case !slices.Contains(usualOptions, option):
			conv.otherFields = append(conv.otherFields, "the sync option "+option)
		}
	}
	return keepsObjects
}

func (conv *conversion) argoIgnore(entry *fields) {
	selector := func(key string) string { return strings.TrimPrefix(entry.text(key), "*") }
	rule := api.IgnoreRule{
		Group: selector("group"), Kind: selector("kind"), Namespace: selector("namespace"), Name: selector("name"),
		Paths: entry.texts("jsonPointers"),
	}
	if len(rule.Paths) > 0 {
		conv.Spec.Ignore = append(conv.Spec.Ignore, rule)
	}
	conv.renderFields = append(conv.renderFields, entry.unread()...)
}
