package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac\s*= ENC\[`)
	// dotenvKey matches the flattened name of a wrapped key.
	dotenvKey = regexp.MustCompile(`^(?:key_groups__list_(\d{1,2})__map_)?(?:age|pgp)__list_\d+__map_enc$`)
)

// File returns the content of a file in any format: as it is, or decrypted, or
// a placeholder. The name decides the format of what was encrypted as YAML or JSON.
func (o *Opener) File(name string, data []byte) ([]byte, error) {
	text, _ := decode.Text(data)
	switch {
	case !MayBeEncrypted(text):
		return data, nil
	case dotenvMAC.Match(text):
		return o.dotenv(text)
	case iniMAC.Match(text):
		return nil, errors.New("SOPS's INI format is not supported; encrypt the file with --input-type binary")
	}
	roots, _ := decode.Nodes(text)
	if len(roots) == 0 || !isEncrypted(roots[0]) {
		return data, nil
	}
	inner := Opener{Keys: o.Keys}
	if err := inner.open(roots); err != nil {
		return nil, err
	}
	if inner.Locked > 0 {
		return []byte(o.placeholder(string(text))), nil
	}
	o.Secrets = append(o.Secrets, inner.Secrets...)
	plaintext, err := emit(roots, path.Ext(name), bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")))
	return []byte(o.Secret(plaintext)), err
}

func emit(roots []*yaml.Node, extension string, wasJSON bool) (string, error) {
	var out bytes.Buffer
	isYAML := extension == ".yaml" || extension == ".yml"
	switch root := roots[0]; {
	case wasJSON && extension != ".json" && len(root.Content) == 2 && root.Content[0].Value == "data":
		return root.Content[1].Value, nil // the binary format
	case extension == ".json" || wasJSON && !isYAML:
		err := json.Indent(&out, appendJSON(nil, root), "", "\t")
		return out.String() + "\n", err
	}
	encoder := yaml.NewEncoder(&out)
	for _, root := range roots {
		plainStyle(root)
		if encoder.Encode(root) != nil {
			return "", errors.New("the decrypted content cannot be written as YAML")
		}
	}
	err := encoder.Close()
	return out.String(), err
}

// plainStyle leaves quoting to the encoder, and drops the comments, which are still encrypted.
func plainStyle(node *yaml.Node) {
	node.Style, node.HeadComment, node.LineComment, node.FootComment = 0, "", "", ""
	if node.Tag == "!!str" {
		_ = node.Encode(node.Value) // text always encodes; this quotes such words as "yes"
	}
	for _, child := range node.Content {
		plainStyle(child)
	}
}

// appendJSON keeps the order of keys.
func appendJSON(out []byte, node *yaml.Node) []byte {
	if node.Kind == yaml.ScalarNode {
		var value any
		_ = node.Decode(&value) // at worst null
		encoded, _ := json.Marshal(value)
		return append(out, encoded...)
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

// dotenv keeps the names of the variables, which are not encrypted.
func (o *Opener) dotenv(text []byte) ([]byte, error) {
	type variable struct {
		name  string
		value *yaml.Node
	}
	var variables []variable
	fields := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		name, value, isVariable := strings.Cut(line, "=")
		value = strings.ReplaceAll(value, `\n`, "\n")
		if field, isMetadata := strings.CutPrefix(name, "sops_"); isMetadata {
			fields[field] = value
		} else if isVariable && !strings.HasPrefix(name, "#") {
			variables = append(variables, variable{name, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: i + 1}})
		}
	}
	m := dotenvMetadata(fields)
	key, err := o.Keys.dataKey(m)
	if err != nil {
		return nil, err
	}
	file := openFile{Opener: o, key: key, sum: newChecksum(m)}
	var out bytes.Buffer
	for _, v := range variables {
		if err := file.scalar(v.value, []string{v.name}); err != nil {
			return nil, err
		}
		out.WriteString(v.name + "=" + strings.ReplaceAll(v.value.Value, "\n", `\n`) + "\n")
	}
	if key != nil {
		err = file.sum.verify(key, m)
	}
	return out.Bytes(), err
}

func dotenvMetadata(fields map[string]string) *metadata {
	m := &metadata{LastModified: fields["lastmodified"], MAC: fields["mac"], MACOnlyEncrypted: fields["mac_only_encrypted"] == "true"}
	m.ShamirThreshold, _ = strconv.Atoi(fields["shamir_threshold"])
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if parts := dotenvKey.FindStringSubmatch(name); parts != nil {
			group, _ := strconv.Atoi(parts[1])
			for len(m.KeyGroups) <= group {
				m.KeyGroups = append(m.KeyGroups, keyGroup{})
			}
			// A wrapped key says itself whether it is age's or PGP's.
			m.KeyGroups[group].Age = append(m.KeyGroups[group].Age, wrappedKey{Enc: fields[name]})
		}
	}
	return m
}
