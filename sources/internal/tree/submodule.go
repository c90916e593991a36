package tree

import (
	"bytes"
	"path"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// isSubmodule reports whether a .gitmodules above the directory p lists it.
func (p Path) isSubmodule() (bool, error) {
	for _, parent := range p.Parents() {
		data, _ := p.tree.files.readFile(path.Join(parent.name, ".gitmodules"))
		text, err := decode.Text(data)
		if err != nil {
			return false, decode.InFile(path.Join(parent.String(), ".gitmodules"), err)
		}
		modules := config.New()
		_ = config.NewDecoder(bytes.NewReader(text)).Decode(modules) // the sections before a syntax error are still decoded
		for _, module := range modules.Section("submodule").Subsections {
			if path.Join(parent.name, module.Option("path")) == p.name {
				return true, nil
			}
		}
	}
	return false, nil
}
