package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	// firstPort is below the ephemeral port range, so no outgoing connection takes one of the sandbox's ports.
	firstPort = 23000
	lastSlot  = 250
)

// The ports of a slot.
const (
	claimPort = iota
	apiPort
	etcdPort
	etcdPeerPort
	portsPerSlot
)

// A slot is a block of ports, a range of Service addresses and a run folder that no other
// sandbox has. It is claimed by listening on its first port and by locking a file, so the kernel
// frees it if its owner dies. The port is not enough, because another network namespace has ports of its own.
type slot struct {
	number int
	dir    string
	claim  net.Listener
	lock   *flock.Flock
}

// claimSlot returns a slot whose folder is in runDir.
func claimSlot(runDir string) (*slot, error) {
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, err
	}
	for number := 1; number <= lastSlot; number++ {
		dir := filepath.Join(runDir, strconv.Itoa(number))
		s := &slot{number: number, dir: dir, lock: flock.New(dir + ".lock")}
		var err error
		if s.claim, err = net.Listen("tcp", s.address(claimPort)); err != nil {
			continue
		}
		if locked, err := s.lock.TryLock(); err == nil && locked && s.portsAreFree() {
			return s, nil
		}
		if err := s.release(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("no free block of ports on 127.0.0.1, or no free folder in %s: stop some sandboxes", runDir)
}

func (s *slot) release() error { return errlist.Join(s.lock.Close(), s.claim.Close()) }

func (s *slot) portsAreFree() bool {
	for port := apiPort; port < portsPerSlot; port++ {
		listener, err := net.Listen("tcp", s.address(port))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func (s *slot) port(which int) int       { return firstPort + s.number*portsPerSlot + which }
func (s *slot) address(which int) string { return fmt.Sprintf("127.0.0.1:%d", s.port(which)) }

// serviceRange is on loopback because the API server dials webhooks and
// APIServices at their cluster IP. A test can be the backend by listening there.
func (s *slot) serviceRange() string { return fmt.Sprintf("127.%d.0.0/16", s.number) }
