package pods

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	giteaAddress         = sandbox.HostAddress + ":3000"
	giteaUser, giteaPass = "team", "only-for-this-test"
	repositoryURL        = "http://" + giteaAddress + "/team/fleet.git"
	giteaLogin           = "http://" + giteaUser + ":" + giteaPass + "@" + giteaAddress

	giteaSettings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = ` + sandbox.HostAddress + `
ROOT_URL = http://` + giteaAddress + `/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = private
[cron.update_checker]
ENABLED = false
`
)

// gitea is a real git host with one private repository, and a clone of it.
type gitea struct {
	t     *testing.T
	clone string
}

func startGitea(t *testing.T) gitea {
	t.Helper()
	dir := clitest.Files(t, map[string]string{"custom/conf/app.ini": giteaSettings})
	command := clitest.Command{Binary: sandboxtest.Tool(t, "gitea"), Env: []string{"GITEA_WORK_DIR=" + dir, "PATH=" + sandbox.SystemPath, "USER=root"}}
	clitest.Want(t, command.Run(t, "migrate"), 0)
	clitest.Want(t, command.Run(t, "admin", "user", "create", "--username", giteaUser, "--password", giteaPass, "--email", "team@example.com", "--must-change-password=false"), 0)
	server, g := command.Start(t, "web"), gitea{t: t, clone: t.TempDir()}
	sandboxtest.Eventually(t, "Gitea", func() error {
		if err := g.post("user/repos", map[string]any{"name": "fleet", "private": true, "auto_init": true, "default_branch": "main"}); err != nil {
			return fmt.Errorf("%w\n%s", err, server.Output())
		}
		return nil
	})
	g.git("clone", giteaLogin+"/team/fleet.git", ".")
	return g
}

func (gitea) post(path string, value map[string]any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	response, err := http.Post(giteaLogin+"/api/v1/"+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return nil
}

func (g gitea) git(args ...string) string {
	g.t.Helper()
	output, err := gittest.Git(g.clone, args...)
	if err != nil {
		g.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return output
}

// push returns the commit, abbreviated as a status gives it.
func (g gitea) push(files map[string]string) string {
	g.t.Helper()
	g.git("pull")
	clitest.WriteFiles(g.t, g.clone, files)
	g.git("add", ".")
	g.git("commit", "--message", "Change")
	g.git("push")
	return g.git("rev-parse", "HEAD")[:12]
}
