package sandbox

import "testing"

func TestASandboxInAnotherNetworkNamespaceKeepsItsFolder(t *testing.T) {
	runDir := t.TempDir()
	first, err := claimSlot(runDir)
	if err != nil {
		t.Fatal(err)
	}
	defer first.lock.Close()
	// From another network namespace, its ports look free.
	first.claim.Close()
	second, err := claimSlot(runDir)
	if err != nil {
		t.Fatal(err)
	}
	if err := second.release(); err != nil || second.dir == first.dir {
		t.Errorf("the folders are %s and %s; releasing gave %v", first.dir, second.dir, err)
	}
}
