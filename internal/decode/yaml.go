package decode

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// nodeCost is roughly how many bytes a value takes in memory, apart from its text.
const nodeCost = 32

// Nodes parses YAML text into the root of each document, for a caller that
// needs the order or the lines of fields.
func Nodes(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	err := eachRoot(text, func(root *yaml.Node) error {
		roots = append(roots, root)
		return nil
	})
	return roots, err
}

// Convert turns what Nodes returned into documents.
func (d Dialect) Convert(roots []*yaml.Node) ([]Document, error) {
	c := converter{dialect: d}
	for _, root := range roots {
		if err := c.add(root); err != nil {
			return nil, err
		}
	}
	return c.documents, nil
}

// Field returns the value of a key in a map, or nil.
func Field(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

func (d Dialect) yamlDocuments(text []byte) ([]Document, error) {
	c := converter{dialect: d}
	if err := eachRoot(text, c.add); err != nil {
		return nil, err
	}
	return c.documents, nil
}

func eachRoot(text []byte, visit func(*yaml.Node) error) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return yamlSyntaxError(text, err)
		}
		if err := visit(document.Content[0]); err != nil {
			return err
		}
	}
}

func yamlItemLines(node *yaml.Node) []int {
	if items := Field(node, "items"); items != nil {
		node = items
	}
	if node.Kind != yaml.SequenceNode {
		return nil
	}
	lines := make([]int, len(node.Content))
	for i, item := range node.Content {
		lines[i] = item.Line
	}
	return lines
}

// converter turns parsed YAML into values.
type converter struct {
	dialect   Dialect
	documents []Document
	// aliasLine is the line of the outermost alias being expanded, or 0.
	aliasLine int
	growth    int
}

func (c *converter) add(root *yaml.Node) error {
	if annotations := Field(Field(root, "metadata"), "annotations"); annotations != nil && c.dialect == Kustomize {
		for _, node := range annotations.Content {
			if node.Tag == "!!int" || node.Tag == "!!float" || node.Tag == "!!bool" {
				node.Tag = "!!str"
			}
		}
	}
	before := c.growth
	value, err := c.value(root, 0)
	if err == nil && value != nil {
		c.documents = append(c.documents, Document{Value: value, Line: root.Line, AliasGrowth: c.growth - before, itemLines: yamlItemLines(root)})
	}
	return err
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, tooDeep(node.Line)
	}
	if err := c.countAliasGrowth(node); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		if c.aliasLine == 0 {
			c.aliasLine = node.Line
			defer func() { c.aliasLine = 0 }()
		}
		return c.value(node.Alias, depth)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return c.scalar(node)
	}
}

// countAliasGrowth adds a node to the size of the expanded aliases, and fails at the limit.
func (c *converter) countAliasGrowth(node *yaml.Node) error {
	if c.aliasLine == 0 {
		return nil
	}
	if c.growth += nodeCost + len(node.Value); c.growth > maxAliasGrowth {
		return &Error{Line: c.aliasLine, Message: fmt.Sprintf("YAML aliases expand past the limit of %d MiB", maxAliasGrowth>>20)}
	}
	return nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	out := make(map[string]any, len(node.Content)/2)
	var merged map[string]bool
	for i := 0; i < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		value, err := c.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Tag == "!!merge" {
			if merged, err = merge(out, merged, value, keyNode.Line); err != nil {
				return nil, err
			}
			continue
		}
		key, err := c.key(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		if earlier, repeated := out[key]; repeated && !merged[key] && c.dialect != Helm && !reflect.DeepEqual(earlier, value) {
			return nil, repeatedKey(key, keyNode.Line, depth)
		}
		delete(merged, key)
		out[key] = value
	}
	return out, nil
}

func repeatedKey(key string, line, depth int) error {
	fix := "keep one"
	if depth == 0 {
		fix += `, or put "---" between the two objects`
	}
	return &Error{Line: line, Message: fmt.Sprintf("the key %q is given twice; %s", key, fix)}
}

// merge applies "<<" as kubectl does. Merged keys replace earlier keys, and in a
// list of maps the first map wins. It returns merged, with the keys that it set.
func merge(into map[string]any, merged map[string]bool, value any, line int) (map[string]bool, error) {
	maps, isList := value.([]any)
	if !isList {
		maps = []any{value}
	}
	if merged == nil {
		merged = map[string]bool{}
	}
	for i := len(maps) - 1; i >= 0; i-- {
		from, ok := maps[i].(map[string]any)
		if !ok {
			return nil, &Error{Line: line, Message: `"<<" merges a map or a list of maps, and this is neither`}
		}
		for key, item := range from {
			into[key], merged[key] = item, true
		}
	}
	return merged, nil
}

func (c *converter) key(node *yaml.Node, depth int) (string, error) {
	if _, isBool := oldBooleans[node.Value]; node.Kind == yaml.ScalarNode && node.Tag == "!!str" && !isBool {
		return node.Value, c.countAliasGrowth(node)
	}
	key, err := c.value(node, depth)
	if err != nil {
		return "", err
	}
	switch key.(type) {
	case nil, map[string]any, []any:
		return "", &Error{Line: node.Line, Message: "a key must be text; if this is a {{ template }}, render it first or put it in quotes"}
	}
	return fmt.Sprint(key), nil
}

// oldBooleans are booleans in YAML 1.1, which kubectl reads, and text in YAML 1.2.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	switch node.Tag {
	case "!!str":
		if node.Style == 0 && c.dialect != Kustomize && len(node.Value) <= len("yes") {
			if value, isBool := oldBooleans[node.Value]; isBool {
				return value, nil
			}
		}
	case "!!null":
		return nil, nil
	case "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil {
			return nil, &Error{Line: node.Line, Message: "the !!binary value is not base64"}
		}
		return string([]rune(string(decoded))), nil // as in JSON, a byte that is not UTF-8 becomes U+FFFD
	case "!!bool", "!!int", "!!float":
		return typedScalar(node)
	}
	return node.Value, nil
}

func typedScalar(node *yaml.Node) (any, error) {
	if value, isBool := oldBooleans[node.Value]; isBool && node.Tag == "!!bool" {
		return value, nil
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, &Error{Line: node.Line, Message: "the value is not a " + node.Tag}
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, &Error{Line: node.Line, Message: "JSON has no such number; put the value in quotes if it is text"}
		}
		return number(value), nil
	}
	return value, nil
}

// Value converts an object that Kustomize has built. Its nodes have no lines,
// and may have lost their tags.
func Value(root *yaml.Node) (map[string]any, error) {
	resolveTags(root)
	c := converter{dialect: Kustomize}
	return c.mapping(root, 0)
}

func resolveTags(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && node.Tag == "" {
		node.Tag = "!!str"
	}
	node.Tag = node.ShortTag()
	for _, child := range node.Content {
		resolveTags(child)
	}
}
