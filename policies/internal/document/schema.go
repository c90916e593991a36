package document

import "reflect"

// Schema returns the JSON Schema of what a Converter makes of a T.
func Schema[T any]() map[string]any {
	schema := schemaOf(reflect.TypeFor[T]())
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	return schema
}

func schemaOf(t reflect.Type) map[string]any {
	switch t {
	case manifestType:
		// OPA would read "type": ["object", "null"] as never null.
		return map[string]any{"anyOf": []any{typed("object"), typed("null")}}
	case timeType:
		return map[string]any{"type": "string", "format": "date-time"}
	}
	switch t.Kind() {
	case reflect.String:
		return typed("string")
	case reflect.Bool:
		return typed("boolean")
	case reflect.Int, reflect.Int32, reflect.Int64:
		return typed("integer")
	case reflect.Slice:
		return map[string]any{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return map[string]any{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Struct:
		return structSchema(t)
	default:
		return map[string]any{}
	}
}

func structSchema(t reflect.Type) map[string]any {
	properties, required := map[string]any{}, []any{}
	for _, f := range fieldsOf(t) {
		properties[f.name] = schemaOf(f.typ)
		if !f.optional {
			required = append(required, f.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

func typed(name string) map[string]any { return map[string]any{"type": name} }
