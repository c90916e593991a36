package sandbox

import (
	"errors"
	"fmt"
	"net"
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

// A slot is a block of ports and a range of Service addresses that no other
// sandbox on the machine has. It is claimed by listening on its first port, so
// the kernel frees it if its owner dies.
type slot struct {
	number int
	claim  net.Listener
}

func claimSlot() (*slot, error) {
	for number := 1; number <= lastSlot; number++ {
		s := &slot{number: number}
		var err error
		if s.claim, err = net.Listen("tcp", s.address(claimPort)); err != nil {
			continue
		}
		if s.portsAreFree() {
			return s, nil
		}
		s.claim.Close()
	}
	return nil, errors.New("no free block of ports on 127.0.0.1: stop some sandboxes")
}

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
