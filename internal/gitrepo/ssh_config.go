package gitrepo

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/kevinburke/ssh_config"
)

// sshSettings say where to connect, as whom, and where the keys are.
type sshSettings struct {
	address, user             string
	keyFiles, knownHostsFiles []string
}

// userSSHSettings applies ~/.ssh/config and OpenSSH's defaults to an endpoint.
func userSSHSettings(endpoint *transport.Endpoint) sshSettings {
	home, _ := os.UserHomeDir() // with none, the files are not found
	config := &ssh_config.Config{}
	if data, err := os.ReadFile(filepath.Join(home, ".ssh", "config")); err == nil {
		// The library refuses some valid files, such as one with Match. The defaults may still work.
		if parsed, err := ssh_config.DecodeBytes(data); err == nil {
			config = parsed
		}
	}
	host := strings.Trim(endpoint.Host, "[]")
	get := func(key string) string {
		value, _ := config.Get(host, key)
		return strings.ReplaceAll(value, "%h", host)
	}
	expand := func(files ...string) []string {
		for i, file := range files {
			files[i] = strings.Trim(file, `"`)
			if rest, ok := strings.CutPrefix(files[i], "~/"); ok {
				files[i] = filepath.Join(home, rest)
			}
		}
		return files
	}
	sshPort := strconv.Itoa(port(endpoint))
	if port(endpoint) == defaultPorts["ssh"] {
		sshPort = cmp.Or(get("Port"), sshPort)
	}
	keyFiles, _ := config.GetAll(host, "IdentityFile")
	if len(keyFiles) == 0 {
		keyFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	knownHosts := strings.Fields(cmp.Or(get("UserKnownHostsFile"), "~/.ssh/known_hosts"))
	return sshSettings{
		address:         net.JoinHostPort(cmp.Or(get("HostName"), host), sshPort),
		user:            cmp.Or(endpoint.User, get("User")),
		keyFiles:        expand(keyFiles...),
		knownHostsFiles: expand(append(knownHosts, "/etc/ssh/ssh_known_hosts")...),
	}
}
