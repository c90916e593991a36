// Package sops reads files that SOPS encrypted to age or PGP keys, and stands
// placeholders in for what no key opens. SOPS's own packages would bring every
// cloud's SDK into the binary, so the format is read here.
package sops

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const placeholderPrefix = "encrypted"

// Opener opens the files of one pass over a source. Comparing a pass with one
// that has Disguise or Alternate set shows where the values went.
type Opener struct {
	Keys *Keyring
	// Disguise replaces each secret value with another of the same shape.
	Disguise bool
	// Alternate gives each placeholder its second value.
	Alternate bool

	// Secrets are the secret values met so far.
	Secrets []string
	// Locked counts the placeholders given out.
	Locked int
	// Scalars are the encrypted numbers and booleans, whose placeholders, unlike
	// those of text, do not vary with the ciphertext.
	Scalars []string
}

// Secret notes a secret value, and returns what this pass is to use for it.
func (o *Opener) Secret(text string) string {
	o.Secrets = append(o.Secrets, text)
	if !o.Disguise {
		return text
	}
	// Each part differs, and separators stay, since a template or a replacement may take a part.
	if disguised := strings.Map(rotate, text); disguised != text {
		return disguised
	}
	return text + "x"
}

func rotate(r rune) rune {
	switch {
	case r == 'z' || r == 'Z':
		return r - ('z' - 'a')
	case r == '9':
		return '1'
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return r + 1
	}
	return r
}

// placeholder is valid as a name, as a label and as base64, and changes when the ciphertext does.
func (o *Opener) placeholder(ciphertext string) string {
	o.Locked++
	sum := sha256.Sum256([]byte(strconv.FormatBool(o.Alternate) + ciphertext))
	return placeholderPrefix + hex.EncodeToString(sum[:])[:placeholderLength-len(placeholderPrefix)]
}

const placeholderLength = 24

// IsPlaceholder reports whether text stands for a value that could not be decrypted.
func IsPlaceholder(text string) bool {
	digest, ok := strings.CutPrefix(text, placeholderPrefix)
	return ok && len(text) == placeholderLength && strings.Trim(digest, "0123456789abcdef") == ""
}

// MayBeEncrypted is a quick test that no encrypted file fails.
func MayBeEncrypted(text []byte) bool { return bytes.Contains(text, []byte(valuePrefix)) }

// Documents decodes YAML or JSON, some or all of whose documents may be encrypted.
func (o *Opener) Documents(data []byte, dialect decode.Dialect) ([]decode.Document, error) {
	text, err := decode.Text(data)
	if err != nil {
		return nil, err
	}
	if !MayBeEncrypted(text) {
		return dialect.Documents(text)
	}
	roots, err := decode.Nodes(text)
	if err != nil {
		return nil, err
	}
	if err := o.open(roots); err != nil {
		return nil, err
	}
	return dialect.Convert(roots)
}

// open decrypts documents in place. Those that share a MAC were encrypted together.
func (o *Opener) open(roots []*yaml.Node) error {
	for len(roots) > 0 {
		mac, together := macOf(roots[0]), 1
		for together < len(roots) && mac != "" && macOf(roots[together]) == mac {
			together++
		}
		if isEncrypted(roots[0]) {
			if err := o.openTogether(roots[:together]); err != nil {
				return err
			}
		}
		roots = roots[together:]
	}
	return nil
}

func macOf(root *yaml.Node) string { return valueAt(root, "sops", "mac") }

func valueAt(node *yaml.Node, path ...string) string {
	for _, key := range path {
		if node = decode.Field(node, key); node == nil {
			return ""
		}
	}
	return node.Value
}

// DecryptAnnotation has an object applied still encrypted, when it is "disabled".
const DecryptAnnotation = "kustomize.toolkit.fluxcd.io/decrypt"

// IsForCluster reports whether an object's ciphertext is for something in the cluster to decrypt.
func IsForCluster(kind, decryptAnnotation string) bool {
	return kind == "SopsSecret" || strings.EqualFold(decryptAnnotation, "disabled")
}

// isEncrypted reports whether a document is for us to decrypt.
func isEncrypted(root *yaml.Node) bool {
	field := decode.Field(root, "sops")
	hasMetadata := slices.ContainsFunc([]string{"mac", "lastmodified", "age", "pgp"}, func(key string) bool { return decode.Field(field, key) != nil })
	return hasMetadata && !IsForCluster(valueAt(root, "kind"), valueAt(root, "metadata", "annotations", DecryptAnnotation))
}

func (o *Opener) openTogether(roots []*yaml.Node) error {
	field := decode.Field(roots[0], "sops")
	var m metadata
	if field.Decode(&m) != nil {
		return &decode.Error{Line: field.Line, Message: "the sops field is damaged; restore the file"}
	}
	key, err := o.Keys.dataKey(&m)
	if err != nil {
		return err
	}
	file := openFile{Opener: o, key: key, sum: newChecksum(&m)}
	for _, root := range roots {
		at := slices.Index(root.Content, decode.Field(root, "sops"))
		root.Content = slices.Delete(root.Content, at-1, at+1)
		file.isManifest = decode.Field(root, "apiVersion") != nil && decode.Field(root, "kind") != nil
		if err := file.walk(root, nil); err != nil {
			return err
		}
	}
	if key == nil {
		return nil
	}
	if err := file.sum.verify(key, &m); err != nil {
		return &decode.Error{Line: roots[0].Line, Message: err.Error()}
	}
	return nil
}

// openFile is a file being opened. Its key is nil if there is none for it.
type openFile struct {
	*Opener
	key        []byte
	sum        *checksum
	isManifest bool
}

func (f *openFile) walk(node *yaml.Node, path []string) error {
	switch node.Kind {
	case yaml.AliasNode:
		// SOPS writes none, and the MAC would not cover it.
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

var tags = map[string]string{"int": "!!int", "float": "!!float", "bool": "!!bool"}

func (f *openFile) scalar(node *yaml.Node, path []string) error {
	if !strings.HasPrefix(node.Value, valuePrefix) {
		f.sum.addClear(node)
		return nil
	}
	var value string
	tag := tags[valueType(node.Value)]
	if f.key == nil {
		value = f.standIn(node.Value, tag)
	} else {
		plaintext, err := decryptValue(f.key, node.Value, contextOf(path))
		if err != nil {
			return &decode.Error{Line: node.Line, Message: err.Error()}
		}
		f.sum.addDecrypted(plaintext)
		value = f.reveal(plaintext, tag, path)
	}
	node.Value, node.Tag, node.Style = value, tag, 0
	if tag == "" {
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
	return nil
}

func (f *openFile) standIn(ciphertext, tag string) string {
	text := f.placeholder(ciphertext)
	if tag == "" {
		return text
	}
	f.Scalars = append(f.Scalars, ciphertext)
	switch {
	case tag == "!!bool":
		return strconv.FormatBool(f.Alternate)
	case f.Alternate:
		return "2"
	}
	return "1"
}

func (f *openFile) reveal(plaintext, tag string, path []string) string {
	switch {
	case f.isManifest && identifies(path):
		return plaintext
	case tag == "!!bool":
		value := strings.EqualFold(plaintext, "true")
		f.Secret(strconv.FormatBool(value))
		return strconv.FormatBool(value != f.Disguise)
	case tag == "!!int" && f.Disguise:
		number, _ := strconv.ParseInt(plaintext, 10, 64)
		return strconv.FormatInt(number^1, 10)
	}
	return f.Secret(plaintext)
}

// identifies is true of the fields that say which object this is. A plan has to show them.
func identifies(path []string) bool {
	switch field := strings.Join(path, " "); field {
	case "apiVersion", "kind", "metadata name", "metadata namespace":
		return true
	default:
		return strings.HasPrefix(field, "metadata annotations kustomize.config.k8s.io/")
	}
}
