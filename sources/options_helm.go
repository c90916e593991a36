package sources

// HelmOptions apply when the source is a chart. Values are merged in the order
// of their fields, the last winning.
type HelmOptions struct {
	// Chart names a chart in the chart repository that is the source's location.
	Chart string
	// ReleaseName is the chart's name if empty.
	ReleaseName string
	// ValuesFiles are in the source, relative to the chart.
	ValuesFiles []string
	// Values are YAML or JSON documents.
	Values []HelmValues
	// Set are assignments in the syntax of helm --set.
	Set []string
	// SkipCRDs leaves out the chart's crds directory.
	SkipCRDs bool
	// PostRenderers change the chart's objects, one after the other.
	PostRenderers []KustomizeOptions
	// Credentials are the data of a Secret with username and password, and
	// perhaps ca.crt, tls.crt and tls.key. They go to the host named by its
	// url key, or else to the source's own host.
	Credentials map[string][]byte
}

// HelmValues is one document of a chart's values. It may be encrypted with SOPS.
type HelmValues struct {
	// Name says where it came from, in errors.
	Name    string
	Content []byte
	// Secret masks every field that these values reach.
	Secret bool
	// Key, if set, makes Content the value of that one key, which is spelt as for helm --set.
	Key string
	// Syntax says how Content is read, if there is a Key.
	Syntax ValueSyntax
	// File, if set, is read from the source in place of Content. It is relative
	// to the chart, or to the top of the source if it starts with a slash.
	File string
	// Optional skips a File that does not exist.
	Optional bool
}

// ValueSyntax is a way to read the value of one key.
type ValueSyntax string

// The syntaxes, each named for the flag of helm that reads a value in the same way.
const (
	Set        ValueSyntax = ""
	SetString  ValueSyntax = "string"
	SetLiteral ValueSyntax = "literal"
)
