// Package oci reads charts and artifacts from registries. It does not use
// Helm's client, which always reads the user's logins and runs their helpers.
package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/gitopsctl/gitopsctl/internal/mirror"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

const (
	maxManifestSize = 4 << 20
	maxLayerSize    = 100 << 20
	maxTags         = 100_000
)

// Options say how to reach a registry.
type Options struct {
	Web *web.Client
	// UseLocalLogins allows the registry logins that are stored on this machine.
	UseLocalLogins bool
	// PlainHTTP allows a registry with no TLS. On loopback, that is always allowed.
	PlainHTTP bool
}

// Repository is one name in a registry. It is not safe for concurrent use.
type Repository struct {
	remote    *remote.Repository
	plainHTTP bool
}

// Open takes a URL such as oci://HOST/PATH. It makes no request.
func Open(location string, options Options) (*Repository, error) {
	repository, err := remote.NewRepository(strings.TrimSuffix(strings.TrimPrefix(location, "oci://"), "/"))
	if err != nil || repository.Reference.Reference != "" {
		return nil, errors.New("the URL must be oci://HOST/PATH, with the version given on its own")
	}
	repository.Client = &auth.Client{Client: options.Web.HTTP, Cache: auth.NewCache(), Credential: options.login}
	return &Repository{remote: repository, plainHTTP: options.PlainHTTP || isLoopback(repository.Reference.Registry)}, nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// request retries over plain HTTP, where that is allowed.
func (r *Repository) request(send func() error) error {
	err := send()
	if errors.Is(err, http.ErrSchemeMismatch) && r.plainHTTP {
		r.remote.PlainHTTP = true
		err = send()
	}
	if errors.Is(err, mirror.ErrOffline) {
		return mirror.ErrOffline
	}
	return err
}

// HighestVersion returns the highest version in a range, among the tags that match a regular expression.
func (r *Repository) HighestVersion(ctx context.Context, wanted, filter string) (string, error) {
	pattern, err := regexp.Compile(filter)
	if err != nil {
		return "", fmt.Errorf("the filter of tags: %w", err)
	}
	var versions []string
	collect := func(tags []string) error {
		for _, tag := range tags {
			// Tags such as "latest" move, and must not be cached as versions.
			version := strings.ReplaceAll(tag, "_", "+")
			if _, err := semver.NewVersion(version); err == nil && strings.Count(tag, ".") >= 2 && pattern.MatchString(tag) {
				versions = append(versions, version)
			}
		}
		if len(versions) > maxTags {
			return fmt.Errorf("it has more than the limit of %d versions", maxTags)
		}
		return nil
	}
	if err := r.request(func() error { return r.remote.Tags(ctx, "", collect) }); err != nil {
		return "", err
	}
	at, err := ChooseVersion(versions, wanted)
	if err != nil {
		return "", err
	}
	return versions[at], nil
}

// ErrNoLayer is Pull's error for a manifest with no layer of a wanted type.
var ErrNoLayer = errors.New("it has no layer of the wanted type")

// Pull returns the first layer that has one of the media types, or the very first if none is given.
// The reference is a tag, a version or a digest. Pull also returns the digest of the manifest.
func (r *Repository) Pull(ctx context.Context, reference string, mediaTypes ...string) (layer []byte, digest string, _ error) {
	err := r.request(func() error {
		// A tag cannot hold a plus sign.
		descriptor, layers, err := r.manifest(ctx, strings.ReplaceAll(reference, "+", "_"))
		if err != nil {
			return err
		}
		at := slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool {
			return len(mediaTypes) == 0 || slices.Contains(mediaTypes, layer.MediaType)
		})
		switch {
		case at < 0:
			return ErrNoLayer
		case layers[at].Size > maxLayerSize:
			return fmt.Errorf("it is larger than the limit of %d MiB", maxLayerSize>>20)
		}
		digest = descriptor.Digest.String()
		layer, err = content.FetchAll(ctx, r.remote, layers[at])
		return err
	})
	return layer, digest, err
}

func (r *Repository) manifest(ctx context.Context, reference string) (_ ocispec.Descriptor, layers []ocispec.Descriptor, _ error) {
	descriptor, body, err := r.remote.FetchReference(ctx, reference)
	if err != nil {
		return descriptor, nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifestSize {
		return descriptor, nil, ErrNoLayer
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return descriptor, nil, err
	}
	var listed ocispec.Manifest
	if json.Unmarshal(data, &listed) != nil {
		return descriptor, nil, ErrNoLayer
	}
	return descriptor, listed.Layers, nil
}
