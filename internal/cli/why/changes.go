package why

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// differences lists the fields below path in which two JSON values differ.
func differences(path string, before, after any) (fields []Field) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldMap, wasMap := before.(map[string]any)
	oldList, wasList := before.([]any)
	switch after := after.(type) {
	case map[string]any:
		if wasMap || before == nil && len(after) > 0 {
			for _, key := range sets.List(sets.KeySet(oldMap).Union(sets.KeySet(after))) {
				fields = append(fields, differences(childPath(path, key), oldMap[key], after[key])...)
			}
			return fields
		}
	case []any:
		if wasList {
			return listDifferences(path, oldList, after)
		}
	}
	return []Field{{Path: path, Value: jsonText(before), NewValue: jsonText(after)}}
}

// listDifferences compares by position if the length is the same. Otherwise an
// element that was put first would seem to have changed all the others.
func listDifferences(path string, before, after []any) (fields []Field) {
	at := func(i int) string { return fmt.Sprintf("%s[%d]", path, i) }
	if len(before) == len(after) {
		for i := range after {
			fields = append(fields, differences(at(i), before[i], after[i])...)
		}
		return fields
	}
	kept := make([]bool, len(before))
	for i, element := range after {
		old := -1
		for k := 0; old < 0 && k < len(before); k++ {
			if !kept[k] && sameElement(before[k], element) {
				old = k
			}
		}
		if old < 0 {
			fields = append(fields, Field{Path: at(i), NewValue: jsonText(element)})
			continue
		}
		kept[old] = true
		fields = append(fields, differences(at(i), before[old], element)...)
	}
	for i := range before {
		if !kept[i] {
			fields = append(fields, Field{Path: at(i), Value: jsonText(before[i])})
		}
	}
	return fields
}

// sameElement reports whether two elements are equal, or have the same name.
func sameElement(a, b any) bool {
	first, _ := a.(map[string]any)
	second, _ := b.(map[string]any)
	name, named := first["name"].(string)
	return named && second["name"] == name || reflect.DeepEqual(a, b)
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + strconv.Quote(key) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func jsonText(value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}

// hideValues is for changes that may have been computed from a Secret.
func hideValues(fields []Field) {
	for i := range fields {
		for _, text := range []*string{&fields[i].Value, &fields[i].NewValue} {
			if *text != "" {
				*text = "***"
			}
		}
	}
}
