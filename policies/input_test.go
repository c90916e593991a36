package policies_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies"
)

// fill leaves no field of a value empty, so that a field added later is covered too.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeOf(saturdayNoon) {
			v.Set(reflect.ValueOf(saturdayNoon))
			return
		}
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), reflect.ValueOf("value"))
	case reflect.Interface:
		v.Set(reflect.ValueOf(1.5))
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(7)
	}
}

func TestInputIsWhatEncodingJSONGives(t *testing.T) {
	var input plan.Input
	fill(reflect.ValueOf(&input).Elem())
	ours, ourErr := policies.InputJSON(&input)
	standard, standardErr := json.Marshal(input)
	var got, want any
	must(t, ourErr, standardErr, json.Unmarshal(ours, &got), json.Unmarshal(standard, &want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("input is\n%s\nwant\n%s", ours, standard)
	}
}

func TestEmptyListsAndMapsAreNotNull(t *testing.T) {
	text, err := policies.InputJSON(&plan.Input{})
	if err != nil || strings.Contains(string(text), "null") {
		t.Errorf("input is %s, %v", text, err)
	}
}
