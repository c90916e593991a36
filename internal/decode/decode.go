// Package decode turns bytes into text, and reads YAML and JSON with kubectl's rules for
// scalars. Values have the types of unstructured objects: map[string]any, []any,
// string, int64, float64, bool and nil. No error quotes a value from the input,
// since any of them may be a secret.
package decode

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxDepth is how deeply maps and lists may nest.
	maxDepth = 200
	// maxAliasGrowth is how many bytes the aliases of one input may expand to.
	maxAliasGrowth = 16 << 20
)

// Error is a fault in the input.
type Error struct {
	// Line counts from 1, and is 0 when it is not known.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// InFile formats an error as FILE:LINE: MESSAGE, or as FILE: MESSAGE if it has no line.
func InFile(file string, err error) error {
	if fault, ok := errors.AsType[*Error](err); ok && fault.Line > 0 {
		return fmt.Errorf("%s:%d: %s", file, fault.Line, fault.Message)
	}
	return fmt.Errorf("%s: %w", file, err)
}

// Document is one YAML document, one JSON value, or one item of a list.
type Document struct {
	Value any
	// Line is where the document's content starts, counting from 1.
	Line int
	// AliasGrowth is roughly how many bytes the document's aliases expanded to.
	AliasGrowth int

	// itemLines has the line of each entry, if Value is a list or has a list under "items".
	itemLines []int
}

// Dialect is one tool's way of reading YAML.
type Dialect int

const (
	// Kubectl reads yes, no, on and off as booleans. A key given twice with
	// different values is an error, although kubectl accepts it.
	Kubectl Dialect = iota
	// Helm is like Kubectl, but the last value of a repeated key wins, because templates often repeat a key.
	Helm
	// Kustomize reads yes, no, on and off as text, and keeps an object's annotations as text.
	Kustomize
)

// Documents reads a YAML stream or a sequence of JSON values as kubectl does,
// and leaves out the empty ones.
func Documents(data []byte) ([]Document, error) {
	return Kubectl.Documents(data)
}

// Documents reads a YAML stream or a sequence of JSON values, and leaves out the empty ones.
func (d Dialect) Documents(data []byte) ([]Document, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	if !looksLikeJSON(text) {
		return d.yamlDocuments(text)
	}
	documents, notJSON, err := jsonDocuments(text)
	if !notJSON {
		return documents, err
	}
	// The text is not JSON, but YAML in flow style also starts with a bracket.
	if documents, yamlErr := d.yamlDocuments(text); yamlErr == nil {
		return documents, nil
	}
	return nil, err
}

// Flatten replaces each list (a List, a typed list such as RoleList, or a bare
// array) with its items. Items of a typed list get the kind that it implies.
func Flatten(documents []Document) []Document {
	flat := make([]Document, 0, len(documents))
	for _, document := range documents {
		if items, isList := document.items(); isList {
			flat = append(flat, Flatten(items)...)
		} else {
			flat = append(flat, document)
		}
	}
	return flat
}

func (d Document) items() ([]Document, bool) {
	values, isList := d.Value.([]any)
	if !isList {
		if values, isList = listItems(d.Value); !isList {
			return nil, false
		}
	}
	items := make([]Document, 0, len(values))
	for i, value := range values {
		item := Document{Value: value, Line: d.Line}
		if i < len(d.itemLines) {
			item.Line = d.itemLines[i]
		}
		if value != nil {
			items = append(items, item)
		}
	}
	return items, true
}

func listItems(value any) ([]any, bool) {
	list, _ := value.(map[string]any)
	kind, _ := list["kind"].(string)
	itemKind, namedAsList := strings.CutSuffix(kind, "List")
	field, hasItems := list["items"]
	items, isArray := field.([]any)
	// A custom kind such as IPAllowList ends in List too, but has no items.
	if !namedAsList || !hasItems || field != nil && !isArray {
		return nil, false
	}
	for _, item := range items {
		if object, ok := item.(map[string]any); ok && itemKind != "" && object["kind"] == nil && object["apiVersion"] == nil {
			object["kind"], object["apiVersion"] = itemKind, list["apiVersion"]
		}
	}
	return items, true
}

func tooDeep(line int) error {
	return &Error{Line: line, Message: fmt.Sprintf("maps and lists nest deeper than the limit of %d levels", maxDepth)}
}
