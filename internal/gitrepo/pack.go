package gitrepo

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	objectcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	// maxObjects bounds the memory that indexing takes.
	maxObjects = 2_000_000
	// deltaCacheBytes is the size of each open pack's cache of delta bases.
	deltaCacheBytes = 2 << 20
)

// copyPack copies a pack as it arrives, and stops as soon as its content passes limit.
func copyPack(to io.Writer, from io.Reader, limit int64) error {
	// Twice the limit leaves room for headers, and ends a stream that never unpacks to anything.
	from = io.TeeReader(io.LimitReader(from, 2*limit+1<<20), to)
	scanner := packfile.NewScanner(from)
	_, count, err := scanner.Header()
	if err != nil {
		return fmt.Errorf("fetching: %w", err)
	}
	if count > maxObjects {
		return fmt.Errorf("the fetch has %d objects, and the limit is %d: keep the manifests in a smaller repository", count, maxObjects)
	}
	for room := limit; count > 0; count-- {
		size, err := nextObjectSize(scanner, room)
		if err != nil {
			return fmt.Errorf("fetching: %w", err)
		}
		if size > uint64(room) {
			return fmt.Errorf("the fetch is larger than the limit of %d MiB unpacked: keep the manifests in a smaller repository", limit>>20)
		}
		room -= int64(size)
	}
	if _, err := scanner.Checksum(); err != nil {
		return fmt.Errorf("fetching: %w", err)
	}
	return nil
}

// nextObjectSize returns the unpacked size of the next object. One that is larger than room is left unread.
func nextObjectSize(scanner *packfile.Scanner, room int64) (uint64, error) {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return 0, err
	}
	if header.Length > room {
		return uint64(header.Length), nil
	}
	var start firstBytes
	if _, _, err := scanner.NextObject(&start); err != nil || !header.Type.IsDelta() {
		return uint64(header.Length), err
	}
	// A delta starts with the size of its base, and then that of its result.
	_, skip := binary.Uvarint(start)
	result, _ := binary.Uvarint(start[max(skip, 0):])
	return max(result, uint64(header.Length)), nil
}

type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 2*binary.MaxVarintLen64-len(*b))]...)
	return len(p), nil
}

// indexing limits how many packs are indexed at once, because indexing takes the most memory.
var indexing = make(chan struct{}, 2)

func indexPack(file *os.File) (*idxfile.MemoryIndex, error) {
	indexing <- struct{}{}
	defer func() { <-indexing }()
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var writer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(file), &writer)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, fmt.Errorf("the server sent a damaged pack: %w", err)
	}
	return writer.Index()
}

// A pack is an open cache entry. It stays readable if the entry is evicted, and
// the garbage collector closes its file.
type pack struct {
	opened   os.FileInfo
	checksum plumbing.Hash
	mu       sync.Mutex
	reader   *packfile.Packfile
}

// readOnlyFile adapts an os.File to go-git's file interface.
type readOnlyFile struct{ *os.File }

func (readOnlyFile) Lock() error   { return nil }
func (readOnlyFile) Unlock() error { return nil }

func newPack(file *os.File, index *idxfile.MemoryIndex) (*pack, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	reader := packfile.NewPackfileWithCache(index, nil, readOnlyFile{file}, objectcache.NewObjectLRU(deltaCacheBytes), 0)
	return &pack{opened: info, checksum: index.PackfileChecksum, reader: reader}, nil
}

// openPack opens a pack and its index, if both are whole and belong together.
func openPack(packPath, indexPath string) (*pack, error) {
	encoded, err := os.ReadFile(indexPath)
	if err != nil {
		return nil, err
	}
	if _, err := checksum(bytes.NewReader(encoded), int64(len(encoded))); err != nil {
		return nil, err
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(encoded)).Decode(index); err != nil {
		return nil, err
	}
	file, err := os.Open(packPath)
	if err != nil {
		return nil, err
	}
	p, err := newPack(file, index)
	if err == nil {
		var sum []byte
		if sum, err = checksum(file, p.opened.Size()); err == nil && !bytes.Equal(sum, index.PackfileChecksum[:]) {
			err = errors.New("the index is of another pack")
		}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return p, nil
}

// checksum checks and returns the SHA-1 with which a pack or an index ends.
func checksum(file io.ReaderAt, size int64) ([]byte, error) {
	stored, hash := make([]byte, sha1.Size), sha1.New()
	if _, err := file.ReadAt(stored, size-sha1.Size); err != nil {
		return nil, err
	}
	if _, err := io.Copy(hash, bufio.NewReader(io.NewSectionReader(file, 0, size-sha1.Size))); err != nil {
		return nil, err
	}
	if !bytes.Equal(stored, hash.Sum(nil)) {
		return nil, errors.New("wrong checksum")
	}
	return stored, nil
}

func (p *pack) read(hash plumbing.Hash) (*plumbing.MemoryObject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return inMemory(p.reader.Get(hash))
}

func (p *pack) size(hash plumbing.Hash) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, err := p.reader.FindOffset(hash)
	if err != nil {
		return 0, err
	}
	return p.reader.GetSizeByOffset(offset)
}

func (p *pack) has(hash plumbing.Hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.reader.FindOffset(hash)
	return err == nil
}

func (p *pack) count() int {
	count, _ := p.reader.Count() // an index in memory cannot fail
	return int(count)
}

// findCommit returns the one commit whose hash starts with prefix.
func (p *pack) findCommit(prefix string) (plumbing.Hash, error) {
	entries, err := p.reader.Entries()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer entries.Close()
	var found []plumbing.Hash
	for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
		if strings.HasPrefix(entry.Hash.String(), prefix) {
			if _, err := readCommit(p, entry.Hash); err == nil {
				found = append(found, entry.Hash)
			}
		}
	}
	switch len(found) {
	case 0:
		return plumbing.ZeroHash, errNoSuchCommit(prefix)
	case 1:
		return found[0], nil
	}
	return plumbing.ZeroHash, fmt.Errorf("%d commits start with %s: give more digits", len(found), prefix)
}
