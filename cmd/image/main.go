// Command image packs the static binaries of make dist into a multi-architecture OCI image.
// It needs no container engine and no base image, and the same binaries always give the same digest.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/errdef"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	binaryPrefix = "gitopsctl-linux-"
	sourceURL    = "https://github.com/gitopsctl/gitopsctl"
)

func main() {
	dist := flag.String("dist", "dist", "the `folder` with the binaries, in which the OCI layout is written as image")
	version := flag.String("version", "latest", "the image's `tag`")
	flag.Parse()
	index, err := writeImage(context.Background(), *dist, *version)
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Printf("Wrote oci:%s:%s, with the digest %s\n", filepath.Join(*dist, "image"), *version, index.Digest)
}

func writeImage(ctx context.Context, dist, version string) (ocispec.Descriptor, error) {
	binaries, _ := filepath.Glob(filepath.Join(dist, binaryPrefix+"*")) // the pattern is valid
	if len(binaries) == 0 {
		return ocispec.Descriptor{}, fmt.Errorf("%s has no binary for Linux; run make dist with one among its PLATFORMS", dist)
	}
	store, err := oci.NewWithContext(ctx, filepath.Join(dist, "image"))
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	for _, binary := range binaries {
		manifest, err := addPlatform(ctx, store, binary, version)
		if err != nil {
			return ocispec.Descriptor{}, fmt.Errorf("%s: %w", binary, err)
		}
		index.Manifests = append(index.Manifests, manifest)
	}
	descriptor, err := pushJSON(ctx, store, index.MediaType, index)
	if err != nil {
		return descriptor, err
	}
	return descriptor, store.Tag(ctx, descriptor, version)
}

// addPlatform adds the image of one binary. It has the same settings as the Dockerfile's.
func addPlatform(ctx context.Context, store *oci.Store, binary, version string) (ocispec.Descriptor, error) {
	packed, unpackedDigest, err := layerOf(binary)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	platform := ocispec.Platform{OS: "linux", Architecture: strings.TrimPrefix(filepath.Base(binary), binaryPrefix)}
	layer, layerErr := push(ctx, store, ocispec.MediaTypeImageLayerGzip, packed)
	config, configErr := pushJSON(ctx, store, ocispec.MediaTypeImageConfig, ocispec.Image{
		Platform: platform, RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{unpackedDigest}},
		Config: ocispec.ImageConfig{
			User: "65532:65532", Env: []string{"XDG_CACHE_HOME=/tmp/cache"}, Entrypoint: []string{"/gitopsctl"}, Cmd: []string{"controller"},
			Labels: map[string]string{ocispec.AnnotationSource: sourceURL, ocispec.AnnotationVersion: version, ocispec.AnnotationLicenses: "Apache-2.0"},
		},
	})
	manifest, err := pushJSON(ctx, store, ocispec.MediaTypeImageManifest, ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: []ocispec.Descriptor{layer},
	})
	manifest.Platform = &platform
	return manifest, errlist.Join(layerErr, configErr, err)
}

func pushJSON(ctx context.Context, store *oci.Store, mediaType string, value any) (ocispec.Descriptor, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	return push(ctx, store, mediaType, data)
}

// push accepts a blob that an earlier run has written.
func push(ctx context.Context, store *oci.Store, mediaType string, data []byte) (ocispec.Descriptor, error) {
	descriptor := content.NewDescriptorFromBytes(mediaType, data)
	if err := store.Push(ctx, descriptor, bytes.NewReader(data)); !errors.Is(err, errdef.ErrAlreadyExists) {
		return descriptor, err
	}
	return descriptor, nil
}
