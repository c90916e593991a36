package tree

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// randomTree makes a Flux repository, in which each unit uses a random choice of features.
type randomTree struct {
	*rand.Rand
	files files
	// count names the units. releases has the arguments for helm template, by the name of each HelmRelease.
	count    int
	releases map[string][]string
}

func (r *randomTree) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *randomTree) someOf(choices ...string) (chosen []string) {
	for _, choice := range choices {
		if r.IntN(2) == 0 {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

// branch returns a Kustomization whose folder holds more of them.
func (r *randomTree) branch(depth int) string {
	r.count++
	name, children := fmt.Sprint("group-", r.count), ""
	for range 2 + r.IntN(2) {
		switch {
		case depth > 0 && r.IntN(3) == 0:
			children += r.branch(depth - 1)
		case r.IntN(3) == 0:
			children += r.release()
		default:
			children += r.leaf()
		}
	}
	r.files["groups/"+name+"/units.yaml"] = children
	return kustomization(name, "./groups/"+name, r.someOf(
		`patches: [{target: {kind: Kustomization, name: "app-.*"}, patch: '{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: any}, spec: {nameSuffix: -`+name+`}}'}]`,
		"commonMetadata: {labels: {group: "+name+"}}",
	)...)
}

func (r *randomTree) leaf() string {
	r.count++
	name := fmt.Sprint("app-", r.count)
	dir := "apps/" + name + "/"
	r.files[dir+"web.yaml"] = deployment(name, "web", "web:1.0") + object("v1", "ConfigMap", "name: "+name, "data: {"+strings.Join(r.someOf(
		`plain: "${REGION}"`, `default: "${ZONE:=a}"`, `escaped: "$${REGION}"`, `bare: "$REGION"`, `unset: "x${UNSET}y"`, `part: "${REGION:0:2}"`, `"yes": "no"`,
	), ", ")+"}")
	r.files[dir+"more/skipped.yaml"] = object("v1", "ConfigMap",
		"name: skipped-"+name+", "+r.oneOf("labels", "annotations")+": {kustomize.toolkit.fluxcd.io/substitute: disabled}", `data: {text: "${REGION}"}`)
	r.files[dir+"more/role.yml"] = object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: "+name, "rules: []")
	switch r.IntN(3) {
	case 0:
		r.files[dir+"kustomization.yaml"] = "resources: [web.yaml, more/skipped.yaml, more/role.yml]\n" + strings.Join(r.someOf(
			"namespace: own", "namePrefix: own-", "images: [{name: sidecar, newTag: '7'}]", "commonAnnotations: {own: 'true'}",
			"configMapGenerator: [{name: generated-"+name+", literals: ['region=${REGION}']}]",
			`patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 9}]'}]`,
		), "\n")
	case 1:
		r.files[dir+"more/kustomization.yaml"] = "resources: [role.yml]\nnameSuffix: -inner\n"
	}
	return kustomization(name, r.oneOf("./", "")+dir, r.someOf(
		"targetNamespace: "+name, "namePrefix: "+r.oneOf("a-", "b-"), "components: [../../components/sidecar]",
		"images: [{name: web, "+r.oneOf("newTag: '2.0'", "newName: registry.invalid/web", "digest: 'sha256:"+strings.Repeat("a", 64)+"'")+"}]",
		"commonMetadata: {labels: {team: blue}, annotations: {note: '${REGION}'}}",
		"postBuild: {substitute: {REGION: "+r.oneOf("eu-west", "'1234'", "'true'")+r.oneOf("", ", ZONE: b")+"}}",
		"patches: ["+strings.Join(r.someOf(
			`{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 3}]'}`,
			`{target: {kind: Deployment}, patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {paused: true}}'}`,
			`{target: {kind: ClusterRole}, patch: '{$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: any}}'}`,
		), ", ")+"]",
	)...)
}

// release returns a HelmRelease, and notes the arguments that give helm the same values.
func (r *randomTree) release() (documents string) {
	r.count++
	name := fmt.Sprint("release-", r.count)
	releaseName, namespace, fields := name, "flux-system", []string{ownChart}
	if r.IntN(2) == 0 {
		releaseName, namespace, fields = "shop-"+name, "shop", append(fields, "targetNamespace: shop")
	}
	if r.IntN(3) == 0 {
		releaseName, fields = "named-"+name, append(fields, "releaseName: named-"+name)
	}
	args := []string{"template", releaseName, "chart", "--namespace", namespace}
	var from []string
	for i, values := range r.someOf("greeting: first", "{limits: {cpu: 2}, greeting: second}", "limits: {memory: null}") {
		source := fmt.Sprint(name, "-", i)
		r.files["values/"+source], args = values, append(args, "--values", "values/"+source)
		documents, from = documents+configMap(source, fmt.Sprintf("values.yaml: %q", values)), append(from, "{kind: ConfigMap, name: "+source+"}")
	}
	inline := "{" + strings.Join(r.someOf("greeting: inline", "limits: {cpu: 0.5}"), ", ") + "}"
	r.files["values/"+name], args = inline, append(args, "--values", "values/"+name)
	if tag := r.oneOf("", "7", "v2.1"); tag != "" {
		documents += configMap(name+"-tag", fmt.Sprintf("tag: %q", tag))
		from, args = append(from, "{kind: ConfigMap, name: "+name+"-tag, valuesKey: tag, targetPath: tag}"), append(args, "--set", "tag="+tag)
	}
	r.releases[name] = args
	return documents + helmRelease(name, append(fields, "values: "+inline, "valuesFrom: ["+strings.Join(from, ", ")+"]")...)
}

func TestRandomTreesRenderAsFluxAndHelmDo(t *testing.T) {
	units, releases := 0, 0
	for seed := range uint64(20) {
		r := &randomTree{Rand: rand.New(rand.NewPCG(seed, 0)), releases: map[string][]string{}, files: withChart("1.0.0", files{
			"components/sidecar/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" +
				`patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "sidecar", "image": "sidecar"}}]'}]`,
			"top.yaml": kustomization("flux-system", "./root"),
		})}
		r.files["root/units.yaml"] = r.branch(2) + r.leaf()
		units, releases = units+r.count, releases+len(r.releases)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			repo := newRepository(t, r.files)
			got, in := repo.render(), clitest.Command{Dir: repo.Dir}
			for name, args := range r.releases {
				want := objects{}
				for _, object := range decodeAll(t, runTool(t, in, "helm", args...)) {
					want.add(object)
				}
				expectEqual(t, "release "+name, got["HelmRelease/flux-system/"+name], want)
				delete(got, "HelmRelease/flux-system/"+name)
			}
			want := map[string]objects{}
			for _, object := range decodeAll(t, runTool(t, in, "flux", "build", "kustomization", "flux-system", "--recursive", "--dry-run",
				"--path", "root", "--kustomization-file", "top.yaml", "--local-sources", "GitRepository/flux-system/flux-system="+repo.Dir)) {
				unit := "Kustomization/flux-system/" + object.GetLabels()["kustomize.toolkit.fluxcd.io/name"]
				if unit == "Kustomization/flux-system/flux-system" {
					unit = ""
				}
				if want[unit] == nil {
					want[unit] = objects{}
				}
				want[unit].add(object, "kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace")
			}
			expectEqual(t, "the Kustomizations' objects", got, want)
		})
	}
	t.Logf("%d units, of which %d are releases", units, releases)
	if releases == 0 || releases == units {
		t.Error("the seeds must give both kinds of unit")
	}
}
