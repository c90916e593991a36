package sops

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	// reformattedDotenvMAC also matches after an editor has added quotes, spaces or "export".
	reformattedDotenvMAC = regexp.MustCompile(`(?m)^[ \t]*(export )?sops_mac[ \t]*=[ \t]*["']?ENC\[`)
	// dotenvMACWithLF matches if the line of the MAC ends as SOPS wrote it.
	dotenvMACWithLF = regexp.MustCompile(`(?m)^sops_mac=ENC\[[^\r\n]*\]\n`)
)

// dotenv decrypts lines of NAME=VALUE. The names are not encrypted, so each value gets its own placeholder.
func (o *Opener) dotenv(data []byte) ([]byte, error) {
	// When SOPS encrypts a CRLF file, each CR becomes part of a value, which the MAC
	// covers. So line ends are converted only if SOPS's own lines were changed too.
	text, err := decode.UTF8(data)
	if !dotenvMACWithLF.Match(text) {
		text, err = decode.Text(data)
	}
	if err != nil {
		return nil, err
	}
	type variable struct {
		name  string
		value *yaml.Node
	}
	var variables []variable
	var metadata sops.TreeBranch
	for i, line := range strings.Split(string(text), "\n") {
		name, value, isVariable := strings.Cut(line, "=")
		isMetadata := strings.HasPrefix(name, stores.SopsPrefix)
		if isMetadata || strings.HasPrefix(value, valuePrefix) {
			value = strings.TrimSpace(value) // SOPS wrote this value, and put no space or CR after it
		}
		value = strings.ReplaceAll(value, `\n`, "\n")
		if isMetadata {
			metadata = append(metadata, sops.TreeItem{Key: name, Value: value})
		} else if isVariable && !strings.HasPrefix(name, "#") {
			variables = append(variables, variable{name, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: i + 1}})
		}
	}
	decrypter, err := o.decrypterFor(metadata, stores.MetadataOpts{Flatten: stores.MetadataFlattenFull}, 0)
	if err != nil {
		return nil, err
	}
	file := encryptedFile{opener: o, decrypter: decrypter}
	var out bytes.Buffer
	for _, v := range variables {
		if err := file.scalar(v.value, []string{v.name}); err != nil {
			return nil, err
		}
		out.WriteString(v.name + "=" + strings.ReplaceAll(v.value.Value, "\n", `\n`) + "\n")
	}
	return out.Bytes(), file.verifyMAC()
}
