package policy_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestMassDeletionIsHeldWhileTheRestGoesAhead(t *testing.T) {
	t.Parallel()
	names := strings.Fields("c0 c1 c2 c3 c4 c5 c6 c7 c8 c9")
	u := newUnit(t, files{"manifests/all.yaml": configMaps(names...)})
	u.run(0, "sync")

	u.write(files{"manifests/all.yaml": configMaps(names[:5]...)})
	u.plan(0)

	u.write(files{"manifests/all.yaml": configMaps("c0", "c1", "c2", "c3", "new")})
	id := u.plan(4).ID
	clitest.WantIn(t, u.run(4, "sync").Output(), "deletes 6 of the unit's 10 objects")
	u.wantLive("configmaps", append(names, "new")...)

	u.run(0, "sync", "--approve", id)
	u.wantLive("configmaps", "c0", "c1", "c2", "c3", "new")
}

func TestTheWrongFolderStaysHeldAfterItsObjectsAreCreated(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{"manifests/all.yaml": configMaps("a", "b")})
	u.run(0, "sync")

	u.write(files{"manifests/all.yaml": configMaps("x1", "x2", "x3")})
	id := u.plan(4).ID
	for range 2 {
		clitest.WantIn(t, u.run(4, "sync").Output(), "deletes everything in the unit", id)
		u.wantLive("configmaps", "a", "b", "x1", "x2", "x3")
	}
	u.run(0, "sync", "--approve", id)
	u.wantLive("configmaps", "x1", "x2", "x3")
}
