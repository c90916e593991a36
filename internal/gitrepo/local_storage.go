package gitrepo

import (
	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	objectcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// localOpenPacks is how many pack files stay open. With none, each object costs the opening of one.
const localOpenPacks = 8

// localStorage is a git directory together with its alternates, from which a clone made with --reference borrows objects.
// go-git finds those objects too, but it reads the alternate's whole index again for each one.
type localStorage struct {
	*filesystem.Storage
	alternates []*filesystem.ObjectStorage
}

func openLocalStorage(gitDir billy.Filesystem) localStorage {
	cache, options := objectcache.NewObjectLRUDefault(), filesystem.Options{AlternatesFS: osfs.New("/"), MaxOpenDescriptors: localOpenPacks}
	s := localStorage{Storage: filesystem.NewStorageWithOptions(gitDir, cache, options)}
	// An error means that there are no alternates, or that their objects will be reported as missing.
	alternates, _ := dotgit.NewWithOptions(gitDir, dotgit.Options{AlternatesFS: options.AlternatesFS}).Alternates()
	for _, alternate := range alternates {
		s.alternates = append(s.alternates, filesystem.NewObjectStorageWithOptions(alternate, cache, options))
	}
	return s
}

func (s localStorage) holderOf(hash plumbing.Hash) *filesystem.ObjectStorage {
	for _, alternate := range s.alternates {
		if alternate.HasEncodedObject(hash) == nil {
			return alternate
		}
	}
	return &s.ObjectStorage
}

func (s localStorage) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	return s.holderOf(hash).EncodedObject(kind, hash)
}

func (s localStorage) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	if size, err := s.holderOf(hash).EncodedObjectSize(hash); err == nil {
		return size, nil
	}
	// Only this call looks in the alternates of an alternate.
	object, err := s.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return 0, err
	}
	return object.Size(), nil
}
