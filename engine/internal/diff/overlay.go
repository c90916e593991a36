package diff

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Overlay estimates the result of an apply without a server, by laying desired over live. Fields that desired
// leaves out stay, as defaults would. previous is the manifest applied before, or nil. The fields that only
// previous has are removed.
func Overlay(live, desired, previous map[string]any) map[string]any {
	merged := maps.Clone(live)
	if merged == nil {
		merged = map[string]any{}
	}
	for key := range previous {
		if _, stays := desired[key]; !stays {
			remove(merged, key, previous[key])
		}
	}
	for key, value := range desired {
		if _, exists := live[key]; value == nil || !exists && isOmitted(value) {
			delete(merged, key)
		} else {
			merged[key] = overlay(key, live[key], value, previous[key])
		}
	}
	return merged
}

// remove takes out a field that was applied before, but not what others put inside it.
func remove(live map[string]any, key string, previous any) {
	liveMap, isMap := live[key].(map[string]any)
	previousMap, wasMap := previous.(map[string]any)
	delete(live, key)
	if isMap && wasMap {
		if rest := Overlay(liveMap, nil, previousMap); len(rest) > 0 {
			live[key] = rest
		}
	}
}

// isOmitted reports the empty values that the server does not store.
func isOmitted(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == ""
	}
}

// stringMaps are the fields in which "" is a value, as it is for the label of a node's role.
var stringMaps = []string{"labels", "annotations", "data", "binaryData", "matchLabels", "nodeSelector", "selector"}

func keepEmptyStrings(merged, desired map[string]any) {
	for key, value := range desired {
		if value == "" {
			merged[key] = value
		}
	}
}

func overlay(key string, live, desired, previous any) any {
	switch desired := desired.(type) {
	case map[string]any:
		liveMap, ok := live.(map[string]any)
		if !ok {
			return desired
		}
		previousMap, _ := previous.(map[string]any)
		merged := Overlay(liveMap, desired, previousMap)
		if key == "requests" || key == "limits" || key == "hard" {
			keepEqualQuantities(merged, liveMap)
		}
		if slices.Contains(stringMaps, key) {
			keepEmptyStrings(merged, desired)
		}
		return merged
	case []any:
		liveList, _ := live.([]any)
		previousList, _ := previous.([]any)
		if key == "tolerations" {
			return desired
		}
		merged := make([]any, len(desired))
		for i, item := range desired {
			merged[i] = overlay("", counterpart(liveList, desired, i), item, counterpart(previousList, desired, i))
		}
		return merged
	default:
		return desired
	}
}

// counterpart finds desired[i] in another list: by name, or else by position if both lists have the same length.
func counterpart(list, desired []any, i int) any {
	if item, _ := desired[i].(map[string]any); item["name"] == nil && len(list) == len(desired) {
		return list[i]
	}
	if i < len(list) && sameItem(desired[i], list[i]) {
		return list[i]
	}
	if at := slices.IndexFunc(list, func(other any) bool { return sameItem(desired[i], other) }); at >= 0 {
		return list[at]
	}
	return nil
}

// keepEqualQuantities undoes a change from 500m to 0.5, which the server would not see as one.
func keepEqualQuantities(merged, live map[string]any) {
	for key, value := range merged {
		if reflect.DeepEqual(value, live[key]) {
			continue
		}
		a, aOK := quantity(value)
		b, bOK := quantity(live[key])
		if aOK && bOK && a.Cmp(b) == 0 {
			merged[key] = live[key]
		}
	}
}

func quantity(value any) (resource.Quantity, bool) {
	var text string
	switch value := value.(type) {
	case string:
		text = value
	case int64:
		text = strconv.FormatInt(value, 10)
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}
