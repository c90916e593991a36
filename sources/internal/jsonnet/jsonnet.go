// Package jsonnet evaluates Jsonnet files. They can import only from their own source.
package jsonnet

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/go-jsonnet"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// Variable holds text, or Jsonnet if Code is set.
type Variable struct {
	Name, Value string
	Code        bool
}

// Evaluator evaluates the files of one source.
type Evaluator struct{ vm *jsonnet.VM }

// New returns an Evaluator that looks for an import beside the importing file, and then in libraries, the last first.
func New(libraries []tree.Path, arguments, variables []Variable) Evaluator {
	vm := jsonnet.MakeVM()
	// std.trace could print a secret.
	vm.SetTraceOut(io.Discard)
	libraries = slices.Clone(libraries)
	slices.Reverse(libraries)
	vm.Importer(&importer{libraries: libraries, files: map[string]importedFile{}})
	for _, argument := range arguments {
		argument.bind(vm.TLAVar, vm.TLACode)
	}
	for _, variable := range variables {
		variable.bind(vm.ExtVar, vm.ExtCode)
	}
	return Evaluator{vm}
}

func (v Variable) bind(asText, asCode func(name, value string)) {
	if v.Code {
		asCode(v.Name, v.Value)
	} else {
		asText(v.Name, v.Value)
	}
}

// Evaluate returns the JSON that a file gives. The file is named from the first library.
func (e Evaluator) Evaluate(name string) ([]byte, error) {
	output, err := e.vm.EvaluateFile(name)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return []byte(output), nil
}

type importedFile struct {
	dir      tree.Path
	contents jsonnet.Contents
}

type importer struct {
	libraries []tree.Path
	// files lets a second import return the very same contents, which the evaluator demands.
	files map[string]importedFile
}

func (i *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	first := i.libraries[len(i.libraries)-1]
	if importing, isKnown := i.files[from]; isKnown {
		first = importing.dir
	}
	for _, dir := range slices.Concat([]tree.Path{first}, i.libraries) {
		file, err := dir.Join(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return jsonnet.Contents{}, "", fmt.Errorf("cannot import %s: %w", name, err)
		}
		contents, err := i.read(file)
		return contents, file.String(), err
	}
	return jsonnet.Contents{}, "", fmt.Errorf("cannot import %s: there is no such file; add its directory to jsonnet.libs", name)
}

func (i *importer) read(file tree.Path) (jsonnet.Contents, error) {
	if known, isKnown := i.files[file.String()]; isKnown {
		return known.contents, nil
	}
	data, err := file.Read()
	if err == nil && strings.HasSuffix(file.Base(), "sonnet") {
		data, err = decode.Text(data)
	}
	if err != nil {
		return jsonnet.Contents{}, err
	}
	i.files[file.String()] = importedFile{dir: file.Dir(), contents: jsonnet.MakeContentsRaw(data)}
	return i.files[file.String()].contents, nil
}
