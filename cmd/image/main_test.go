package main

import (
	"encoding/json"
	"slices"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content/oci"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// e2e/pods runs the image on a real kubelet.
func TestTheImageHasEachLinuxPlatformAndIsReproducible(t *testing.T) {
	binaries := map[string]string{"gitopsctl-linux-amd64": "a", "gitopsctl-linux-arm64": "b", "gitopsctl-darwin-arm64": "c"}
	dist := clitest.Files(t, binaries)
	var digests []string
	for _, dir := range []string{dist, dist, clitest.Files(t, binaries)} {
		index, err := writeImage(t.Context(), dir, "v1.0.0")
		if err != nil {
			t.Fatal(err)
		}
		digests = append(digests, index.Digest.String())
	}
	store, err := oci.New(dist + "/image")
	if err != nil {
		t.Fatal(err)
	}
	var index ocispec.Index
	if _, data, err := oras.FetchBytes(t.Context(), store, "v1.0.0", oras.DefaultFetchBytesOptions); err != nil || json.Unmarshal(data, &index) != nil {
		t.Fatalf("%v: %s", err, data)
	}
	var architectures []string
	for _, manifest := range index.Manifests {
		architectures = append(architectures, manifest.Platform.Architecture)
	}
	if !slices.Equal(architectures, []string{"amd64", "arm64"}) || len(slices.Compact(digests)) != 1 {
		t.Errorf("the architectures are %q, and the digests %q", architectures, digests)
	}
}
