package sources

// Mirror reads the URLs that start with Prefix from elsewhere.
type Mirror struct {
	Prefix string
	// Replacement takes the place of Prefix. It is a URL or a directory.
	Replacement string
}

// ArtifactOptions say how a source's files are put together.
type ArtifactOptions struct{}
