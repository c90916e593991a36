package gitrepo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-lfs/go-netrc/netrc"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// netrcLogin returns the login for a host from ~/.netrc, or empty strings. It ignores
// a "default" entry, because a repository's content can name any host.
func netrcLogin(host string) (login, password string, err error) {
	var data []byte
	if home, err := os.UserHomeDir(); err == nil {
		data, _ = os.ReadFile(filepath.Join(home, ".netrc")) // Most users have none.
	}
	if data, err = decode.CredentialText(data); err != nil {
		return "", "", fmt.Errorf("~/.netrc was not used: %w", err)
	}
	text := string(data)
	entries, err := netrc.Parse(strings.NewReader(text))
	if err != nil {
		return "", "", fmt.Errorf("~/.netrc was not used: %w", err)
	}
	// FindMachine is case-sensitive and host names are not, so look up the file's own spelling.
	for word := range strings.FieldsSeq(text) {
		if !strings.EqualFold(word, host) {
			continue
		}
		if machine := entries.FindMachine(word, ""); machine != nil && !machine.IsDefault() {
			return machine.Login, machine.Password, nil
		}
	}
	return "", "", nil
}
