package cluster

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const (
	// streamFrom is the size from which JSON is streamed. Smaller input is read whole, so that errors can have
	// line numbers.
	streamFrom = 1 << 20
	// maxUnstreamed bounds YAML, which takes tens of times its size in memory.
	maxUnstreamed = 128 << 20
)

// The API server writes no duplicate names, and looking for them doubles the time to read.
var allowDuplicates = jsontext.AllowDuplicateNames(true)

// ReadSnapshot reads what WriteSnapshot wrote, or the output of any number of
// `kubectl get -o json` or `-o yaml`. Pass an error to decode.InFile to name the file.
func ReadSnapshot(input io.Reader) (*Snapshot, error) {
	buffered := bufio.NewReaderSize(input, streamFrom)
	head, err := buffered.Peek(streamFrom)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	snapshot := &Snapshot{}
	if err == nil && isPlainJSON(head) {
		err = snapshot.streamJSON(decode.NewReader(buffered))
	} else {
		err = snapshot.readWhole(buffered)
	}
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

func isPlainJSON(head []byte) bool {
	text, _ := io.ReadAll(decode.NewReader(bytes.NewReader(head))) // the head may end inside a character
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`))
}

func (s *Snapshot) readWhole(input io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(input, maxUnstreamed+1))
	if err != nil {
		return err
	}
	if len(data) > maxUnstreamed {
		return fmt.Errorf("it is larger than %d MiB, the limit for all but JSON; save it with `gitopsctl snapshot` or `kubectl get -o json`", maxUnstreamed>>20)
	}
	documents, err := decode.Documents(data)
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errors.New("it is empty; expected the output of `gitopsctl snapshot` or of `kubectl get -o json` or `-o yaml`")
	}
	for _, document := range documents {
		if list, isObject := document.Value.(map[string]any); isObject {
			if _, hasItems := list["items"]; hasItems {
				s.captureList(identity{APIVersion: fmt.Sprint(list["apiVersion"]), Kind: fmt.Sprint(list["kind"])})
			}
		}
	}
	for _, document := range decode.Flatten(documents) {
		data, err := json.Marshal(document.Value, json.Deterministic(true))
		if err == nil {
			err = s.addJSON(data, identity{})
		}
		if err != nil {
			return &decode.Error{Line: document.Line, Message: err.Error()}
		}
	}
	return nil
}

// identity is the part of every object that is decoded when a snapshot is read.
type identity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
}

// captureList records that the dump covers the kind of a typed list, even an empty list. It returns the apiVersion
// and kind of the list's items.
func (s *Snapshot) captureList(list identity) (implied identity) {
	if kind, isList := strings.CutSuffix(list.Kind, "List"); isList && kind != "" {
		implied = identity{APIVersion: list.APIVersion, Kind: kind}
		s.capture(schema.FromAPIVersionAndKind(list.APIVersion, kind).GroupKind())
	}
	return implied
}

func (s *Snapshot) addJSON(data []byte, implied identity) error {
	id := implied
	if json.Unmarshal(data, &id, allowDuplicates) != nil || id.APIVersion == "" || id.Kind == "" || id.Metadata.Name == "" {
		return errors.New("this is not a Kubernetes object with an apiVersion, a kind and a metadata.name; expected the output of `kubectl get -o json` or `-o yaml`")
	}
	kind := schema.FromAPIVersionAndKind(id.APIVersion, id.Kind)
	if kind.GroupKind() == manifestKind.GroupKind() {
		return s.readManifest(data)
	}
	s.add(&item{kind: kind, objectName: objectName{id.Metadata.Namespace, id.Metadata.Name}, data: data})
	return nil
}

// streamJSON holds no more than the compacted objects in memory.
func (s *Snapshot) streamJSON(input io.Reader) error {
	decoder := jsontext.NewDecoder(input, allowDuplicates)
	for {
		fields, items, err := splitItems(decoder)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the JSON is cut short; save it again")
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strings.Contains(syntax.Err.Error(), "invalid UTF-8") {
			return fmt.Errorf("the text is not valid UTF-8 at byte %d; save it as UTF-8", syntax.ByteOffset)
		} else if ok {
			return fmt.Errorf("invalid JSON at byte %d", syntax.ByteOffset) // The library's message would quote the input, which may be secret.
		}
		if err == nil {
			err = s.addStreamed(fields, items)
		}
		if err != nil {
			return err
		}
	}
}

// splitItems reads one JSON object. If its items field is an array, that is returned separately from the other
// fields.
func splitItems(decoder *jsontext.Decoder) (fields map[string]jsontext.Value, items []jsontext.Value, err error) {
	if open, err := decoder.ReadToken(); err != nil {
		return nil, nil, err
	} else if open.Kind() != '{' {
		return nil, nil, fmt.Errorf("expected a JSON object at byte %d", decoder.InputOffset())
	}
	fields = map[string]jsontext.Value{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, items, err
		}
		if name := token.String(); name == "items" && decoder.PeekKind() == '[' {
			items, err = readArray(decoder)
		} else {
			fields[name], err = readCompact(decoder)
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

func readArray(decoder *jsontext.Decoder) ([]jsontext.Value, error) {
	values := []jsontext.Value{}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() != ']' {
		value, err := readCompact(decoder)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	_, err := decoder.ReadToken()
	return values, err
}

func readCompact(decoder *jsontext.Decoder) (jsontext.Value, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	value = value.Clone()
	if bytes.IndexByte(value, '\n') < 0 {
		return value, nil
	}
	err = value.Compact()
	return value.Clone(), err // The copy frees the space that the indentation took.
}

func (s *Snapshot) addStreamed(fields map[string]jsontext.Value, items []jsontext.Value) error {
	var outer identity
	// What is missing here is reported by addJSON.
	_ = json.Unmarshal(fields["kind"], &outer.Kind)
	_ = json.Unmarshal(fields["apiVersion"], &outer.APIVersion)
	if strings.HasSuffix(outer.Kind, "List") && (items != nil || fields["items"].Kind() == 'n') {
		implied := s.captureList(outer)
		for i, data := range items {
			if data.Kind() == 'n' {
				continue
			}
			if err := s.addJSON(data, implied); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	}
	if items != nil {
		fields["items"], _ = json.Marshal(items) // they were read as valid JSON
	}
	data, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		return err
	}
	return s.addJSON(data, identity{})
}
