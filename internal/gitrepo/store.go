package gitrepo

import (
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A store holds git objects, and is safe for concurrent use.
type store interface {
	read(plumbing.Hash) (*plumbing.MemoryObject, error)
	size(plumbing.Hash) (int64, error)
}

// inMemory detaches an object from its store, so that it can be read outside the store's lock.
func inMemory(stored plumbing.EncodedObject, err error) (*plumbing.MemoryObject, error) {
	if err != nil {
		return nil, err
	}
	reader, err := stored.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	detached := &plumbing.MemoryObject{}
	detached.SetType(stored.Type())
	_, err = io.Copy(detached, reader)
	return detached, err
}

func content(encoded *plumbing.MemoryObject, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	data := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}

// readCommit reads a commit, or the one that an annotated tag leads to.
func readCommit(objects store, hash plumbing.Hash) (*object.Commit, error) {
	for {
		encoded, err := objects.read(hash)
		if err != nil {
			return nil, fmt.Errorf("commit %s: %w", hash, err)
		}
		switch encoded.Type() {
		case plumbing.CommitObject:
			return object.DecodeCommit(nil, encoded)
		case plumbing.TagObject:
			tag, err := object.DecodeTag(nil, encoded)
			if err != nil {
				return nil, err
			}
			hash = tag.Target
		default:
			return nil, fmt.Errorf("%s is a %s, not a commit", hash, encoded.Type())
		}
	}
}
