package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"testing/fstest"

	"github.com/opencontainers/go-digest"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// layerOf returns the image's only layer. The binary has the time zones built in, so it needs just the authorities.
func layerOf(binary string) (packed []byte, unpackedDigest digest.Digest, err error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, "", err
	}
	var layer bytes.Buffer
	compressor, digester := gzip.NewWriter(&layer), digest.Canonical.Digester()
	archive := tar.NewWriter(io.MultiWriter(compressor, digester.Hash()))
	err = errlist.Join(archive.AddFS(fstest.MapFS{
		"gitopsctl":                         {Data: program, Mode: 0o755},
		"etc/ssl/certs/ca-certificates.crt": {Data: authorities(), Mode: 0o644},
		"etc/passwd":                        {Data: []byte("nonroot:x:65532:65532::/tmp:/sbin/nologin\n"), Mode: 0o644},
		"tmp":                               {Mode: fs.ModeDir | fs.ModeSticky | 0o777},
	}), archive.Close(), compressor.Close())
	return layer.Bytes(), digester.Digest(), err
}

// authorities returns Mozilla's, as the Go project publishes them. Those of the build machine may include private ones.
func authorities() (certificates []byte) {
	for root := range bundle.Roots() {
		// A PEM file cannot express a constraint, so an authority that has one is left out.
		if root.Constraint == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}
