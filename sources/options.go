package sources

// Options say what to render, and how. The zero value renders a whole
// directory, or a repository's default branch, with the caller's own
// credentials and keys.
type Options struct {
	// Ref is a branch, a tag, a commit or a semver range of tags. For a chart
	// from a chart repository or registry, it is a version or a range of them.
	Ref string
	// Commit is the commit that Ref has already been resolved to, so that the remote
	// is not asked again. A commit that is in the cache needs no request.
	Commit string
	// Path is the directory or file to render, within the source.
	Path string
	// CacheDir holds fetched commits and charts. The default is gitopsctl in the user's cache directory.
	CacheDir string

	// Credentials are the data of a git Secret, in Flux's or Argo CD's layout.
	Credentials map[string][]byte
	// TrustedKeys are PGP or SSH public keys, by any name. If there are any,
	// one of them must have signed the commit.
	TrustedKeys map[string][]byte

	// DecryptionKeys are age or PGP private keys for SOPS, by any name, and the
	// credentials of key services, by the names in Flux's decryption Secret, such
	// as sops.vault-token. A file that has no key is rendered with placeholders.
	DecryptionKeys map[string][]byte
	// NoDecrypt renders all encrypted content with placeholders, whatever keys there are.
	NoDecrypt bool

	// TargetNamespace replaces the namespace of every object, as Kustomize's
	// namespace field does. For a chart it is the release's namespace.
	TargetNamespace string
	// Variables replace ${name} in the rendered objects. Nothing is replaced
	// while there are neither Variables nor SecretVariables.
	Variables map[string]string
	// SecretVariables are Variables whose values are secret. Variables win over them.
	SecretVariables map[string]string

	Helm HelmOptions

	// Restricted is for a source that an untrusted user chose. It allows no local
	// path or file URL, no remote base, and none of the process's own
	// credentials or keys.
	Restricted bool
	// AllowRemoteBases lets a Restricted source's kustomizations name other
	// repositories and URLs.
	AllowRemoteBases bool
}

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
}
