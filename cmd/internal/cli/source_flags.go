package cli

import (
	"github.com/spf13/pflag"

	"github.com/gitopsctl/gitopsctl/sources"
)

// sourceFlags say what to render, and how.
type sourceFlags struct {
	options sources.Options
}

func (f *sourceFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.options.Ref, "ref", "", "the branch, tag, commit or semver range of tags (default the remote's HEAD); for a chart, its version")
	flags.StringVar(&f.options.Path, "path", "", "the directory or file to render, within SOURCE")
}

func (f *sourceFlags) open(location string) (sources.Source, error) {
	return f.openAt(location, f.options.Ref)
}

// openAt opens another revision of the source. A directory is then read from
// the history of the git repository that it is in.
func (f *sourceFlags) openAt(location, ref string) (sources.Source, error) {
	options := f.options
	options.Ref = ref
	return sources.Open(location, options)
}
