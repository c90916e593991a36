package desired

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
)

// StampHooks annotates every hook with a hash of the whole source. A hook then runs once for each content of the
// source, and not again on a retry or a repair of drift. Anyone can read the annotation, so the hash is keyed.
func (s *Set) StampHooks(key string) {
	if !s.HasHooks() {
		return
	}
	hash := hmac.New(sha256.New, []byte(key))
	hash.Write(s.Digest())
	run := hash.Sum(nil)[:8]
	for _, object := range s.Objects {
		if object.Keys.Hook.Reruns {
			marks.Set(object.Manifest, "annotations", marks.HookRun, hex.EncodeToString(run))
			object.Digest = slices.Concat(object.Digest, run)
		}
	}
}

// HasHooks reports whether any object is run anew when the source changes.
func (s *Set) HasHooks() bool {
	return slices.ContainsFunc(s.Objects, func(o *Object) bool { return o.Keys.Hook.Reruns })
}

// Digest changes when any manifest does. Like an Object's, it is not keyed.
func (s *Set) Digest() []byte {
	digests := make([][]byte, len(s.Objects))
	for i, object := range s.Objects {
		digests[i] = object.OwnDigest
	}
	slices.SortFunc(digests, bytes.Compare)
	return slices.Concat(digests...)
}
