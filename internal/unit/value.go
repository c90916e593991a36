package unit

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// Value is one entry of a ConfigMap or a Secret.
type Value struct {
	Text   string
	Secret bool
	// Unknown is set if the value is encrypted, or masked in a snapshot. Text is then a placeholder, or has one in it.
	Unknown bool
}

// Data returns the entries of a ConfigMap or a Secret, decoded.
func Data(object sources.Object) map[string]Value {
	ref, values := plan.RefOf(object.Manifest), map[string]Value{}
	for _, field := range []string{"binaryData", "data", "stringData"} {
		for key, content := range nested.Map(object.Manifest.Object, field) {
			path := fieldpath.Key(field, key)
			text, isText := content.(string)
			if !isText && content != nil {
				text = fmt.Sprint(content)
			}
			value := Value{Text: text, Secret: ref.Kind == "Secret" || fieldpath.Within(path, object.SecretPaths...)}
			if isEncoded := field == "binaryData" || field == "data" && ref.Kind == "Secret"; isEncoded && !placeholder.In(text) {
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					value.Text = string(decoded)
				}
			}
			switch {
			case placeholder.In(value.Text):
				value.Unknown = true
			case text == redact.Marker || fieldpath.Within(path, object.UnknownPaths...):
				value.Text, value.Unknown = placeholder.Missing(ref.String()+key+object.Ciphertext), true
			}
			values[key] = value
		}
	}
	return values
}

// SplitVariables parts the secret values from the others. A placeholder is no secret.
func SplitVariables(variables map[string]Value) (plain, secret map[string]string) {
	plain, secret = map[string]string{}, map[string]string{}
	for name, value := range variables {
		if value.Secret && !value.Unknown {
			secret[name] = value.Text
		} else {
			plain[name] = value.Text
		}
	}
	return plain, secret
}

// Decode reads the field at path into a struct with JSON names. It ignores the fields that the struct does not have.
func Decode(object sources.Object, into any, path ...string) error {
	data, err := json.Marshal(nested.Value(object.Manifest.Object, path...))
	if err == nil {
		err = DecodeJSON(data, into, strings.Join(path, "."))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", object.Origin, err)
	}
	return nil
}

// DecodeJSON is Decode for a field that is held as JSON. Errors know the field by name.
func DecodeJSON(data []byte, into any, name string) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// For a number, Value goes on to quote the value, which may be secret.
		given, _, _ := strings.Cut(mismatch.Value, " ")
		advice := ""
		if mismatch.Type.Kind() == reflect.String && (given == "number" || given == "bool") {
			advice = "; put the value in quotes"
		}
		return fmt.Errorf("%s cannot be of type %s%s", strings.Trim(name+"."+mismatch.Field, "."), given, advice)
	}
	return err
}

// ReadLive returns an object from a cluster or a snapshot.
func ReadLive(ctx context.Context, ref plan.Ref, state cluster.Reader) (sources.Object, error) {
	live := sources.Object{Manifest: &unstructured.Unstructured{}, Origin: sources.Origin{File: ref.String()}}
	data, err := state.Get(ctx, ref.GroupKind(), ref.Namespace, ref.Name)
	if err != nil {
		return live, err
	}
	err = json.Unmarshal(data, &live.Manifest.Object)
	live.Manifest.SetKind(ref.Kind)
	return live, err
}
