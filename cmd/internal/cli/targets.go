package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
)

// planTargets plans each cluster of the targets file, one at a time so that only
// one snapshot is in memory. A target that fails does not stop the rest. Paths are
// within source if there is one, and otherwise beside the file.
func (a *app) planTargets(ctx context.Context, f *planFlags, source string, options engine.Options) ([]report.Target, error) {
	file, err := a.openInput(f.targets)
	if err != nil {
		return nil, fmt.Errorf("reading the targets: %w", err)
	}
	defer file.Close()
	targets, err := readTargets(file)
	if err != nil {
		return nil, decode.InFile(f.targets, err)
	}
	planned := make([]report.Target, len(targets))
	for i, target := range targets {
		own, location := f.forTarget(target, source)
		p, err := a.planTarget(ctx, own, location, options)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil && f.output != "text" {
			// The report is going to a file, and the log should say why the job failed.
			fmt.Fprintln(a.stderr, "Error:", report.Printable(target.name+": "+err.Error()))
		}
		planned[i] = report.Target{Name: target.name, Plan: p, Err: err, Dir: repositoryDir(location)}
	}
	return planned, nil
}

// forTarget returns the flags and the SOURCE that would plan one target alone.
func (f *planFlags) forTarget(t planTarget, source string) (*planFlags, string) {
	besideFile := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(f.targets), filepath.FromSlash(path))
	}
	own := *f
	own.request.name = cmp.Or(t.unit, f.request.name)
	own.target.snapshot = besideFile(t.snapshot)
	own.target.overrides.CurrentContext = t.context
	own.target.overrides.Context.Namespace = cmp.Or(t.namespace, f.target.overrides.Context.Namespace)
	if source == "" {
		return &own, besideFile(t.path)
	}
	own.request.source.options.Path = t.path
	return &own, source
}

func (a *app) planTarget(ctx context.Context, f *planFlags, location string, options engine.Options) (*plan.Plan, error) {
	var (
		e         *engine.Engine
		namespace string
		err       error
	)
	if f.target.snapshot != "" || f.target.overrides.CurrentContext != "" {
		namespace = f.target.namespace()
		e, err = f.target.engine(a, options)
	} else {
		// Do not use the current context, which may be another target's cluster.
		namespace = f.target.overrides.Context.Namespace
		e, err = engine.Offline(nil, options)
	}
	if err != nil {
		return nil, err
	}
	request, err := f.newRequest(location, namespace)
	if err != nil {
		return nil, err
	}
	return f.plan(ctx, e, request)
}

// repositoryDir returns the folder of a local source, which its origins are
// relative to, as a path from the top of its git work tree. Outside one it is
// as the user gave it, and for a URL it is empty.
func repositoryDir(location string) string {
	info, err := os.Stat(location)
	if err != nil {
		return ""
	}
	given := location
	if !info.IsDir() {
		given = filepath.Dir(location)
	}
	dir, _ := filepath.Abs(location) // location exists, so there is a working directory
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	if top, found := gitrepo.WorkTree(dir); found {
		given, _ = filepath.Rel(top, dir) // top is above dir
	}
	if !filepath.IsLocal(given) {
		return ""
	}
	return filepath.ToSlash(given)
}
