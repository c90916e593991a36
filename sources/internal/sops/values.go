package sops

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// encryptedFile replaces the encrypted values of one file with plaintext or placeholders.
type encryptedFile struct {
	opener *Opener
	// decrypter is nil if there is no key for the file.
	decrypter  *decrypter
	isManifest bool
}

func (f *encryptedFile) verifyMAC() error {
	if f.decrypter == nil {
		return nil
	}
	return f.decrypter.verifyMAC()
}

func (f *encryptedFile) walk(node *yaml.Node, path []string) error {
	switch node.Kind {
	case yaml.AliasNode:
		// SOPS never writes an alias, and the MAC would not cover one.
		return &decode.Error{Line: node.Line, Message: "an encrypted file cannot have a YAML alias; edit the file with sops"}
	case yaml.ScalarNode:
		return f.scalar(node, path)
	case yaml.SequenceNode:
		// SOPS stores a comment in a list as an item.
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool {
			return IsCiphertext(item.Value) && valueType(item.Value) == "comment"
		})
	}
	for i, child := range node.Content {
		childPath := path
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			childPath = append(path, node.Content[i-1].Value)
		}
		if err := f.walk(child, childPath); err != nil {
			return err
		}
	}
	return nil
}

// yamlTags are by the type of an encrypted value. The other types are text.
var yamlTags = map[string]string{"int": "!!int", "float": "!!float", "bool": "!!bool", "time": "!!timestamp"}

func (f *encryptedFile) scalar(node *yaml.Node, path []string) error {
	if !strings.HasPrefix(node.Value, valuePrefix) {
		var value any
		if f.decrypter != nil && node.Decode(&value) == nil {
			f.decrypter.addUnencrypted(value)
		}
		return nil
	}
	tag := cmp.Or(yamlTags[valueType(node.Value)], "!!str")
	if f.decrypter == nil {
		node.Value, node.Tag = f.placeholder(node.Value, tag)
	} else {
		plaintext, err := f.decrypter.decrypt(node.Value, path)
		if err != nil {
			return &decode.Error{Line: node.Line, Message: err.Error()}
		}
		node.Value, node.Tag = f.valueForPass(plaintext, tag, path), tag
	}
	if node.Style = 0; node.Tag == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return nil
}

// placeholder returns a number for a number, a boolean for a boolean, and otherwise text.
func (f *encryptedFile) placeholder(ciphertext, tag string) (value, valueTag string) {
	o := f.opener
	text := o.placeholder(ciphertext)
	if tag == "!!str" || tag == "!!timestamp" {
		return text, "!!str"
	}
	o.Scalars = append(o.Scalars, ciphertext)
	switch {
	case tag == "!!bool":
		return strconv.FormatBool(o.Alternate), tag
	case o.Alternate:
		return "2", tag
	}
	return "1", tag
}

// valueForPass records a decrypted value as secret. It returns the value, or a different one of the same type if the pass disguises.
func (f *encryptedFile) valueForPass(plaintext, tag string, path []string) string {
	switch o := f.opener; {
	case f.isManifest && isIdentityField(path):
		return plaintext
	case tag == "!!bool":
		return strconv.FormatBool(o.Boolean(strings.EqualFold(plaintext, "true")))
	case tag == "!!int" && o.Disguise:
		number, _ := strconv.ParseInt(plaintext, 10, 64)
		return strconv.FormatInt(number^1, 10)
	default:
		return o.Secret(plaintext)
	}
}

// isIdentityField reports whether a field says which object this is. A plan must show those fields, so they are not secret.
func isIdentityField(path []string) bool {
	switch field := strings.Join(path, " "); field {
	case "apiVersion", "kind", "metadata name", "metadata namespace":
		return true
	default:
		return strings.HasPrefix(field, "metadata annotations kustomize.config.k8s.io/")
	}
}
