package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

const (
	maxManifestSize = 4 << 20
	maxTags         = 100_000
)

var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// findInRegistry does not use Helm's client, which always reads the user's logins and runs their helpers.
func (p *Puller) findInRegistry(ctx context.Context, registry, name, version string) (chartVersion, error) {
	repository, err := remote.NewRepository(strings.TrimPrefix(registry, "oci://") + "/" + name)
	if err != nil || repository.Reference.Reference != "" {
		return chartVersion{}, errors.New("the URL must be oci://HOST/PATH, with the version given on its own")
	}
	repository.Client = &auth.Client{Client: p.Web.HTTP, Cache: auth.NewCache(), Credential: p.login}
	// request retries over plain HTTP, but only on loopback, where development registries use it.
	request := func(send func() error) error {
		err := send()
		if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(repository.Reference.Registry) {
			repository.PlainHTTP = true
			err = send()
		}
		return err
	}
	_, notExact := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if notExact != nil && !strings.HasPrefix(version, "sha256:") {
		if err := request(func() (err error) { version, err = chooseTag(ctx, repository, version); return err }); err != nil {
			return chartVersion{}, err
		}
	}
	return chartVersion{version: version, download: func() (packed []byte, err error) {
		// A tag cannot hold a plus sign.
		err = request(func() error {
			packed, err = pullLayer(ctx, repository, strings.ReplaceAll(version, "+", "_"))
			return err
		})
		return packed, err
	}}, nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func chooseTag(ctx context.Context, repository *remote.Repository, wanted string) (string, error) {
	var versions []string
	err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			// Tags such as "latest" move, and must not be cached as versions.
			if _, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil && strings.Count(tag, ".") >= 2 {
				versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
			}
		}
		if len(versions) > maxTags {
			return fmt.Errorf("the chart has more than the limit of %d versions", maxTags)
		}
		return nil
	})
	if err != nil {
		return wanted, err
	}
	at, err := chooseVersion(versions, wanted)
	if err != nil {
		return wanted, err
	}
	return versions[at], nil
}

func pullLayer(ctx context.Context, repository *remote.Repository, reference string) ([]byte, error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	notChart := fmt.Errorf("%s is not a Helm chart", reference)
	if descriptor.Size > maxManifestSize {
		return nil, notChart
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var listed ocispec.Manifest
	if json.Unmarshal(data, &listed) != nil {
		return nil, notChart
	}
	at := slices.IndexFunc(listed.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(chartLayerTypes, layer.MediaType) })
	switch {
	case at < 0:
		return nil, notChart
	case listed.Layers[at].Size > maxChartSize:
		return nil, errTooLarge
	}
	return content.FetchAll(ctx, repository, listed.Layers[at])
}

// login returns the source's credentials for a host, or else a login stored by helm registry login or docker login.
func (p *Puller) login(ctx context.Context, host string) (auth.Credential, error) {
	if p.Web.Username+p.Web.Password != "" {
		given := auth.StaticCredential(p.Web.Host, auth.Credential{Username: p.Web.Username, Password: p.Web.Password})
		if login, err := given(ctx, host); err == nil && login != auth.EmptyCredential {
			return login, nil
		}
	}
	if !p.UseLocalLogins {
		return auth.EmptyCredential, nil
	}
	home, _ := os.UserHomeDir()
	for _, file := range []string{
		cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")),
		filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker")), "config.json"),
	} {
		if logins, err := credentials.NewFileStore(file); err == nil {
			if login, err := credentials.Credential(logins)(ctx, host); err == nil && login != auth.EmptyCredential {
				return login, nil
			}
		}
	}
	return auth.EmptyCredential, nil
}
