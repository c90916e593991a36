package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
)

const (
	unitsPerTeam = 25
	// treeURL is the tree's remote. Nothing is fetched from it.
	treeURL = "https://git.invalid/fleet"

	fluxKustomization = `---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./%s
`
	appFields = `  targetNamespace: %s
  postBuild: {substitute: {APP: %[1]s}}
`
	appOverlay = `resources: [../../base, route.yaml]
images: [{name: app, newName: registry.invalid/%s, newTag: "1.0"}]
configMapGenerator: [{name: settings, literals: [MODE=production]}]
`
	appRoute = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: ${APP}.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
`
	appBase = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
        - {name: web, image: app, envFrom: [{configMapRef: {name: settings}}], ports: [{containerPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
`
)

// fluxTree returns a root with a Kustomization for each team, which has one for each of its apps.
func fluxTree(units int) map[string]string {
	files := map[string]string{
		"root.yaml":               fmt.Sprintf(fluxKustomization, "flux-system", "cluster"),
		"base/kustomization.yaml": "resources: [web.yaml]\n",
		"base/web.yaml":           appBase,
	}
	for i := range units {
		team, app := fmt.Sprintf("team-%d", i/unitsPerTeam), fmt.Sprintf("app-%d", i)
		if i%unitsPerTeam == 0 {
			files["cluster/"+team+".yaml"] = fmt.Sprintf(fluxKustomization, team, "teams/"+team)
			continue
		}
		files["teams/"+team+"/"+app+".yaml"] = fmt.Sprintf(fluxKustomization, app, "apps/"+app) + fmt.Sprintf(appFields, app)
		files["apps/"+app+"/kustomization.yaml"], files["apps/"+app+"/route.yaml"] = fmt.Sprintf(appOverlay, app), appRoute
	}
	return files
}

// commitTree writes a tree and commits it. Then it changes one file, as a pull request would.
func commitTree(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	// A CI job's clone has its objects in one pack.
	for _, command := range []string{"init -b main", "remote add origin " + treeURL, "add .", "commit -m base", "gc"} {
		if output, err := gittest.Git(dir, strings.Fields(command)...); err != nil {
			return fmt.Errorf("git %s: %w\n%s", command, err, output)
		}
	}
	const changed = "apps/app-1/kustomization.yaml"
	return os.WriteFile(filepath.Join(dir, changed), []byte(strings.Replace(files[changed], `"1.0"`, `"1.1"`, 1)), 0o644)
}

// tree measures render -R beside flux build, and plan -R of a one-file change beside both.
func (b *bench) tree(ctx context.Context) error {
	flux, err := programs.Path(ctx, "flux")
	if err != nil {
		return err
	}
	name := func(work string, units int) string { return fmt.Sprintf("%s, %d units", work, units) }
	small, large := b.treeUnits, 10*b.treeUnits
	for _, units := range []int{small, large} {
		dir := filepath.Join(b.dir, name("tree", units))
		if err := commitTree(dir, fluxTree(units)); err != nil {
			return err
		}
		root, warm := filepath.Join(dir, "cluster"), filepath.Join(b.dir, name("home", units))
		plan := []string{b.binary, "plan", "-R", root, "--base", "HEAD"}
		// turn measures a command. With no home, it gets an empty one, and so an empty cache.
		turn := func(work, home string, command ...string) func() error {
			return func() error { return b.measureAlone(ctx, name(work, units), home, command) }
		}
		turns := []func() error{turn("render -R", "", b.binary, "render", "-R", root), turn("plan -R, warm cache", warm, plan...)}
		if units == small {
			turns = append(turns, turn("plan -R, empty cache", "", plan...), turn("flux build", "", flux, "build", "kustomization", "flux-system", "--recursive", "--dry-run",
				"--path", root, "--kustomization-file", filepath.Join(dir, "root.yaml"), "--local-sources", "GitRepository/flux-system/flux-system="+dir))
		}
		if err := b.warmTreeCache(ctx, warm, root); err != nil {
			return err
		}
		if err := b.alternate(turns...); err != nil {
			return err
		}
	}
	r := &b.results
	r.atMost("tree: a plan of one file, against rendering all", r.timeRatio(name("plan -R, warm cache", small), name("render -R", small)), 0.2)
	r.atLeast("tree: render -R, times as fast as flux build", r.timeRatio(name("flux build", small), name("render -R", small)), 2)
	for _, work := range []string{"render -R", "plan -R, warm cache"} {
		r.atMost("tree: "+work+", time for ten times the units", r.timeRatio(name(work, large), name(work, small)), 12)
		r.atMost("tree: "+work+", memory for ten times the units", r.summary(name(work, large)).peakMiB/r.summary(name(work, small)).peakMiB, 12)
	}
	return nil
}

// warmTreeCache leaves the renders of the base in the cache, as a job on the main branch would.
func (b *bench) warmTreeCache(ctx context.Context, home, root string) error {
	p, err := start(ctx, home, "", b.binary, "plan", "-R", root, "--ref", "HEAD", "--base", "HEAD")
	if err == nil {
		_, err = p.finish()
	}
	return err
}

// measureAlone times a command that needs no cluster. It runs in a copy of home, so that each round starts with the same cache.
func (b *bench) measureAlone(ctx context.Context, name, home string, command []string) error {
	scratch, err := os.MkdirTemp(b.dir, "home-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if home != "" {
		if err := os.CopyFS(scratch, os.DirFS(home)); err != nil {
			return err
		}
	}
	p, err := start(ctx, scratch, "", command...)
	if err != nil {
		return err
	}
	s, err := p.finish()
	b.results.add(name, s)
	return err
}
