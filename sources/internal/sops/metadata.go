package sops

import (
	"slices"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// decrypterFor returns the decrypter for a file with the given metadata fields,
// or nil if there is no key for the file. The line is that of the metadata.
func (o *Opener) decrypterFor(fields sops.TreeBranch, layout stores.MetadataOpts, line int) (*decrypter, error) {
	_, metadata, err := stores.ExtractMetadata(sops.TreeBranches{fields}, layout)
	if err != nil {
		// With no key at all the metadata is not needed, so the file can still be planned.
		if empty, err := o.Keys.IsEmpty(); empty || err != nil {
			return nil, err
		}
		return nil, &decode.Error{Line: line, Message: "the sops field is damaged; restore the file"}
	}
	dataKey, err := o.Keys.DataKey(metadata)
	if dataKey == nil {
		return nil, err
	}
	return newDecrypter(metadata, dataKey), nil
}

// metadataTree converts a part of the sops field to the library's types. Each
// scalar becomes text, which the library converts as needed. Nulls are left
// out, because the library panics on one in a KMS encryption context.
func metadataTree(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		fields := sops.TreeBranch{}
		for pair := range slices.Chunk(node.Content, 2) {
			if !isNull(pair[1]) {
				fields = append(fields, sops.TreeItem{Key: pair[0].Value, Value: metadataTree(pair[1])})
			}
		}
		return fields
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = metadataTree(item)
		}
		return items
	}
	return node.Value
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }
