package desired

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// CheckAgainst looks for misspelt fields in a custom resource. It is for a CRD that the server does not have yet,
// where a dry run cannot check them.
func (o *Object) CheckAgainst(crd *Object) error {
	version := o.Manifest.GroupVersionKind().Version
	for _, defined := range nested.Maps(crd.Manifest.Object, "spec", "versions") {
		if nested.Text(defined, "name") != version {
			continue
		}
		unknown := unknownFields("", o.Manifest.Object, nested.Map(defined, "schema", "openAPIV3Schema"))
		if len(unknown) == 0 {
			return nil
		}
		slices.Sort(unknown)
		return fmt.Errorf("unknown field %s; check the spelling against the CRD at %s", strings.Join(unknown, ", "), crd.Origin)
	}
	return fmt.Errorf("the CRD at %s has no version %s; correct the apiVersion", crd.Origin, version)
}

func unknownFields(path string, value any, schema map[string]any) []string {
	if schema == nil {
		return nil
	}
	var unknown []string
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			unknown = append(unknown, unknownFields(fieldpath.Index(path, i), item, nested.Map(schema, "items"))...)
		}
	case map[string]any:
		isResource := path == "" || schema["x-kubernetes-embedded-resource"] == true
		isOpen := schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] != nil
		for key, child := range value {
			childSchema := nested.Map(schema, "properties", key)
			switch {
			case isResource && (key == "apiVersion" || key == "kind" || key == "metadata"):
			case childSchema != nil:
				unknown = append(unknown, unknownFields(fieldpath.Key(path, key), child, childSchema)...)
			case isOpen:
				unknown = append(unknown, unknownFields(fieldpath.Key(path, key), child, nested.Map(schema, "additionalProperties"))...)
			default:
				unknown = append(unknown, fieldpath.Key(path, key))
			}
		}
	}
	return unknown
}
