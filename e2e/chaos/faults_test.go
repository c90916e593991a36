//go:build linux

package chaos

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
)

type fault struct {
	name string
	// arm sets the fault up before the second revision is pushed, and heal ends it.
	arm func(*run) (heal func())
	// ownCluster keeps the fault from the other runs.
	ownCluster bool
	// retries makes sure that the same commit is synced again afterwards.
	retries bool
}

var faults = []fault{
	{name: "kill", arm: kill},
	{name: "429", arm: unreliable(sandbox.Refuse(http.StatusTooManyRequests))},
	{name: "api-restart", arm: restartAPIServer, ownCluster: true},
	{name: "500", arm: unreliable(sandbox.Refuse(http.StatusInternalServerError))},
	{name: "dropped-replies", arm: unreliable(sandbox.DropReply)},
	{name: "expired-watches", arm: expireWatches},
	{name: "two-syncs", arm: startRival},
	{name: "git-down", arm: takeGitDown},
	{name: "git-slow", arm: slowGitDown},
	{name: "force-push", arm: forcePush},
	{name: "damaged-cache", arm: damageCache, retries: true},
	{name: "full-disk", arm: fillDisk},
	{name: "damaged-inventory", arm: damageInventory},
}

func kill(r *run) func() {
	return r.atAWrite(func() {
		r.driver.process().Kill()
		panic(http.ErrAbortHandler) // a write that had not been passed on dies with it
	})
}

func restartAPIServer(r *run) func() {
	return r.atAWrite(func() {
		r.cluster.StopAPIServer()
		if err := r.cluster.StartAPIServer(r.t.Context()); err != nil {
			r.t.Error(err)
		}
	})
}

// unreliable spoils one request in ten, and one write in three.
func unreliable(spoil sandbox.Fault) func(*run) func() {
	return func(r *run) func() {
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(r.dice.Uint64(), 0))
		r.intercept(func(request sandbox.Request) sandbox.Fault {
			mu.Lock()
			defer mu.Unlock()
			odds := 10
			if request.IsWrite() {
				odds = 3
			}
			if request.Verb == "watch" || dice.IntN(odds) > 0 {
				return nil
			}
			r.struck.Store(true)
			return spoil
		})
		return func() {}
	}
}

func expireWatches(r *run) func() {
	var watches atomic.Int32
	r.intercept(func(request sandbox.Request) sandbox.Fault {
		if request.Verb != "watch" || watches.Add(1)%3 == 0 {
			return nil
		}
		r.struck.Store(true)
		return sandbox.ExpireWatch
	})
	r.proxy.DropConnections()
	return func() {}
}

// startRival starts a second sync of the unit, which may get its turn only after git has moved on.
func startRival(r *run) func() {
	return r.atAWrite(func() {
		rival := r.startSync()
		r.leftovers = append(r.leftovers, func() {
			if result := rival.Wait(); result.Code != 0 && result.Code != exitHeld {
				r.t.Errorf("the second sync failed: %s", result)
			}
		})
	})
}

func takeGitDown(r *run) func() {
	r.server.SetDown(true)
	r.server.OnRequest(func() { r.struck.Store(true) })
	return func() { r.server.SetDown(false) }
}

func slowGitDown(r *run) func() {
	r.server.SetDelay(1500 * time.Millisecond) // longer than the controller's interval
	r.server.OnRequest(func() { r.struck.Store(true) })
	return func() { r.server.SetDelay(0) }
}

// forcePush puts the third revision in the place of the second, while that is being applied.
func forcePush(r *run) func() {
	return r.atAWrite(func() {
		r.pushing.Lock()
		defer r.pushing.Unlock()
		r.witness.setHead(r.story.third)
		clitest.WriteFiles(r.t, r.repo.Dir, map[string]string{"all.yaml": r.story.third.yaml()})
		r.repo.Git(r.t, "commit", "--quiet", "--all", "--amend", "--no-edit")
		r.repo.Git(r.t, "reflog", "expire", "--expire=now", "--all")
		r.repo.Git(r.t, "prune")
	})
}

// damageCache cuts short, or overwrites, every file that the product has kept.
func damageCache(r *run) func() {
	home, cut := clitest.Home(r.t), r.dice.IntN(2) == 0
	return r.atAWrite(func() {
		damaged := 0
		_ = filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error {
			data, err := os.ReadFile(path)
			garbage := bytes.Repeat([]byte("?"), len(data))
			if cut {
				garbage = data[:len(data)/2]
			}
			// The product may remove a file meanwhile, so only the count of damaged files is checked.
			if err == nil && len(data) > 0 && os.WriteFile(path, garbage, 0o600) == nil {
				damaged++
			}
			return nil
		})
		if damaged == 0 {
			r.t.Error("there was no cached file to damage")
		}
	})
}

// fillDisk limits the size of the product's files, which fails its writes as a full disk would and needs no mount.
func fillDisk(r *run) func() {
	room := uint64(r.dice.IntN(200))
	limit := func(bytes uint64) error {
		// The render workers write the cache. The parent goes first, since a new worker inherits its limit.
		parent, size := r.driver.process().PID(), &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}
		err := unix.Prlimit(parent, unix.RLIMIT_FSIZE, size, nil)
		for _, worker := range process.Children(parent) {
			_ = unix.Prlimit(worker, unix.RLIMIT_FSIZE, size, nil) // the worker may have ended
		}
		return err
	}
	r.server.OnRequest(func() {
		if limit(room) == nil {
			r.struck.Store(true)
		}
	})
	return func() {
		r.server.OnRequest(nil)
		_ = limit(unix.RLIM_INFINITY) // The process may have ended.
	}
}

// damageInventory deletes one copy of the inventory, or flips a bit of it. Nobody repairs it.
func damageInventory(r *run) func() {
	configMaps := r.cluster.Client.CoreV1().ConfigMaps(systemNamespace)
	name := []string{"gitopsctl-unit-", "gitopsctl-unit-", "gitopsctl-unit-", "gitopsctl-spare-unit-"}[r.dice.IntN(4)] + r.name
	stored, err := configMaps.Get(r.t.Context(), name, metav1.GetOptions{})
	must(r.t, err)
	flip := func(data []byte) []byte {
		data[r.dice.IntN(len(data))] ^= 1
		return data
	}
	r.struck.Store(true)
	switch r.dice.IntN(3) {
	case 0:
		must(r.t, configMaps.Delete(r.t.Context(), name, metav1.DeleteOptions{}))
		return func() {}
	case 1:
		flip(stored.BinaryData["entries.json.gz"])
	default:
		stored.Data["inventory.json"] = string(flip([]byte(stored.Data["inventory.json"])))
	}
	stored.ResourceVersion = ""
	_, err = configMaps.Update(r.t.Context(), stored, metav1.UpdateOptions{})
	must(r.t, err)
	return func() {}
}
