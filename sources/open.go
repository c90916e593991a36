package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
	"github.com/gitopsctl/gitopsctl/sources/internal/substitute"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

// ErrUnavailable matches the error of a source whose revision could not be
// fetched, as opposed to one whose content is at fault.
var ErrUnavailable = errors.New("the source is unavailable")

type unavailable struct{ error }

func (u unavailable) Is(target error) bool { return target == ErrUnavailable }
func (u unavailable) Unwrap() error        { return u.error }

// source has one of repo and chart set, or else is a directory or file on disk.
type source struct {
	location string
	options  Options
	web      *web.Client
	warnings []Warning

	repo *gitrepo.Repo
	// within is where a directory lies in the repository that holds it.
	within string
	// chart is the name of a chart in the chart repository at location.
	chart string
}

// Open returns the source at location: a directory, a file, a git URL, an
// oci:// URL of a chart or, with Helm.Chart, a chart repository. With a Ref, a
// directory is read from the git repository that holds it. Open makes no
// request, and each Render reads the source afresh.
func Open(location string, options Options) (Source, error) {
	s := &source{location: location, options: options}
	if s.options.CacheDir == "" {
		if userCache, err := os.UserCacheDir(); err == nil {
			s.options.CacheDir = filepath.Join(userCache, "gitopsctl")
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(options.Variables)), slices.Sorted(maps.Keys(options.SecretVariables))) {
		if err := substitute.CheckName(name); err != nil {
			return nil, err
		}
	}
	var err error
	if s.web, err = web.NewClient(options.Helm.Credentials, location); err != nil {
		return nil, fmt.Errorf("the chart credentials: %w", err)
	}
	if err := s.classify(); err != nil {
		return nil, err
	}
	if s.repo == nil && len(options.TrustedKeys) > 0 {
		return nil, errors.New("only a commit has a signature to verify; give a git URL or a ref")
	}
	return s, nil
}

func (s *source) classify() error {
	isURL := gitrepo.IsURL(s.location)
	switch {
	case s.location == "":
		return errors.New("the source is empty; give a directory, a file or a URL")
	case s.options.Helm.Chart != "":
		s.chart = s.options.Helm.Chart
		return nil
	case strings.HasPrefix(s.location, "oci://"):
		s.location, s.chart = path.Split(strings.TrimSuffix(s.location, "/"))
		if name, tag, hasTag := strings.Cut(s.chart, ":"); hasTag && s.options.Ref == "" && !strings.Contains(name, "@") {
			s.chart, s.options.Ref = name, tag
		}
		return nil
	case !isURL && s.options.Restricted:
		return errors.New("a local path is not allowed here; give an https or ssh URL")
	case !isURL && s.ref() == "" && !gitrepo.IsBare(s.location):
		return nil
	}
	options, err := s.gitOptions()
	switch {
	case err != nil:
	case isURL:
		s.repo, err = gitrepo.Open(s.location, options)
	case gitrepo.IsBare(s.location):
		var absolute string
		if absolute, err = filepath.Abs(s.location); err == nil {
			s.repo, err = gitrepo.Open("file://"+filepath.ToSlash(absolute), options)
		}
	default:
		s.repo, s.within, err = gitrepo.OpenWorkTree(s.location, options)
	}
	return err
}

func (s *source) ref() string { return cmp.Or(s.options.Commit, s.options.Ref) }

func (s *source) gitOptions() (gitrepo.Options, error) {
	credentials, warnings, err := gitrepo.CredentialsFromSecret(s.options.Credentials)
	if err != nil && len(s.options.Credentials) > 0 {
		return gitrepo.Options{}, fmt.Errorf("the git credentials: %w", err)
	}
	for _, warning := range warnings {
		s.warnings = append(s.warnings, Warning{Origin: Origin{File: "git credentials"}, Message: warning})
	}
	options := gitrepo.Options{CacheDir: s.options.CacheDir, Credentials: credentials, Isolated: s.options.Restricted}
	for _, name := range slices.Sorted(maps.Keys(s.options.TrustedKeys)) {
		options.TrustedKeys = append(options.TrustedKeys, s.options.TrustedKeys[name])
	}
	return options, nil
}

func (s *source) Render(ctx context.Context, target Target) (*Revision, error) {
	r := &render{options: s.options, remotes: &remotes{source: s}, keys: &sops.Keyring{}, charts: &helm.Renderer{
		Web: s.web, CacheDir: s.options.CacheDir, Ambient: !s.options.Restricted,
		Cluster: helm.Release{Namespace: target.Namespace, KubernetesVersion: target.KubernetesVersion, APIVersions: target.APIVersions},
	}}
	var err error
	if !s.options.NoDecrypt {
		if r.keys, err = sops.NewKeyring(s.options.DecryptionKeys, !s.options.Restricted); err != nil {
			return nil, err
		}
	}
	if err := s.fetch(ctx, r); err != nil {
		return nil, err
	}
	revision, err := r.revision(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	revision.Warnings = slices.Concat(s.warnings, revision.Warnings)
	return revision, nil
}

// fetch gives a render its starting point, and its id if the source has one.
func (s *source) fetch(ctx context.Context, r *render) (err error) {
	switch {
	case s.chart != "":
		if r.chart, err = r.charts.Pull(ctx, s.location, s.chart, s.ref()); err != nil {
			return unavailable{err}
		}
		r.id = r.chart.Name + "-" + r.chart.Version
		return nil
	case s.repo == nil:
		r.start, err = tree.Local(s.location)
	default:
		r.start, r.id, err = s.checkout(ctx)
	}
	if err != nil || s.options.Path == "" {
		return err
	}
	// Flux writes a path as ./apps, and some people as /apps.
	if r.start, err = r.start.Join(strings.TrimLeft(filepath.ToSlash(s.options.Path), "/")); err != nil {
		return fmt.Errorf("cannot read the path %q in the source: %w", s.options.Path, err)
	}
	return nil
}

func (s *source) checkout(ctx context.Context) (_ tree.Path, commit string, _ error) {
	files, err := s.repo.Checkout(ctx, s.ref())
	if err != nil {
		return tree.Path{}, "", unavailable{err}
	}
	start, err := tree.New(files, "").Join(s.within)
	if err != nil {
		return tree.Path{}, "", fmt.Errorf("cannot read %s at %s: %w", s.location, s.ref(), err)
	}
	return start.AsBase(), files.Commit, nil
}
