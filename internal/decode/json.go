package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"

	kjson "sigs.k8s.io/json"
)

const jsonSpace = " \t\n"

func looksLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, jsonSpace)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// jsonDocuments sets notJSON if the error is a syntax error.
func jsonDocuments(text []byte) (documents []Document, notJSON bool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	line, counted := 1, 0
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, false, nil
		} else if err != nil {
			return nil, true, jsonSyntaxError(text, err)
		}
		start := int(decoder.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		document, err := jsonDocument(raw, line)
		if err != nil {
			return nil, false, err
		}
		if document.Value != nil {
			documents = append(documents, document)
		}
	}
}

func jsonDocument(raw []byte, line int) (Document, error) {
	var value any
	repeated, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return Document{}, &Error{Line: line, Message: "a number in this JSON value is out of range"}
	}
	if len(repeated) > 0 {
		return Document{}, &Error{Line: line, Message: repeated[0].Error() + "; keep one"}
	}
	value, shallow := normalize(value, 0)
	if !shallow {
		return Document{}, tooDeep(line)
	}
	document := Document{Value: value, Line: line}
	object, _ := value.(map[string]any)
	_, hasItems := object["items"].([]any)
	if _, isArray := value.([]any); isArray || hasItems {
		document.itemLines = jsonItemLines(raw, line)
	}
	return document, nil
}

// normalize makes whole numbers integers, and reports whether value is within maxDepth.
func normalize(value any, depth int) (_ any, shallow bool) {
	if depth > maxDepth {
		return nil, false
	}
	switch value := value.(type) {
	case float64:
		return number(value), true
	case map[string]any:
		for key, item := range value {
			if value[key], shallow = normalize(item, depth+1); !shallow {
				return nil, false
			}
		}
	case []any:
		for i, item := range value {
			if value[i], shallow = normalize(item, depth+1); !shallow {
				return nil, false
			}
		}
	}
	return value, true
}

// number turns 1.0 into 1, as the API server would.
func number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}

// jsonItemLines returns the line of each item. The JSON must be valid, and an array or an object with an array under "items".
func jsonItemLines(raw []byte, line int) []int {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	var value json.RawMessage
	if open, _ := decoder.Token(); open == json.Delim('{') {
		for key, _ := decoder.Token(); key != "items"; key, _ = decoder.Token() {
			if decoder.Decode(&value) != nil {
				return nil
			}
		}
		_, _ = decoder.Token() // the bracket
	}
	var lines []int
	for counted := 0; decoder.More() && decoder.Decode(&value) == nil; {
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(raw[counted:start], []byte("\n")), start
		lines = append(lines, line)
	}
	return lines
}

func jsonSyntaxError(text []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return &Error{Line: lineAt(text, len(bytes.TrimRight(text, jsonSpace))), Message: "the JSON ends too soon; a bracket or quote is not closed"}
	}
	// A Decoder's offsets leave out the space between values, so prefer the offset that Unmarshal gives.
	offset := syntax.Offset
	if whole, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok && whole.Error() == syntax.Error() {
		offset = whole.Offset
	}
	line := lineAt(text, int(offset)-1)
	if strings.Contains(syntax.Error(), "exceeded max depth") {
		return tooDeep(line)
	}
	_, where, _ := strings.Cut(syntax.Error(), "' ")
	return &Error{Line: line, Message: "invalid JSON: unexpected character " + strings.TrimPrefix(where, "' ")}
}
