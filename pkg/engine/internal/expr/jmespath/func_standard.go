package jmespath

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var standardFunctions = []definition{
	{signature: "abs(number) number", note: "The absolute value.", call: onNumber(math.Abs)},
	{signature: "avg(array) number", note: "The mean of numbers, or null if there are none.", call: average},
	{signature: "ceil(number) number", note: "Rounds up.", call: onNumber(math.Ceil)},
	{signature: "contains(subject array|string, wanted any) boolean", note: "Whether an array has the item, or a string the substring.", call: contains},
	{signature: "ends_with(text string, suffix string) boolean", note: "Whether text ends with suffix.", call: predicate(strings.HasSuffix)},
	{signature: "floor(number) number", note: "Rounds down.", call: onNumber(math.Floor)},
	{signature: "join(separator string, array) string", note: "Joins strings.", call: join},
	{signature: "keys(object) array", note: "The keys, sorted.", call: keys},
	{signature: "length(string|array|object) number", note: "The number of characters, items or keys.", call: length},
	{signature: "map(&expression, array) array", note: "Applies the expression to each item, and keeps nulls.", withExpression: mapItems},
	{signature: "max(array) any", note: "The greatest of numbers, of quantities or of other strings, or null if there are none.", call: extreme(+1)(nil)},
	{signature: "max_by(array, &expression) any", note: "The item for which the expression is greatest.", withExpression: extreme(+1)},
	{signature: "merge(object, ...) object", note: "Merges top-level keys. Later objects win.", call: merge},
	{signature: "min(array) any", note: "The least of numbers, of quantities or of other strings, or null if there are none.", call: extreme(-1)(nil)},
	{signature: "min_by(array, &expression) any", note: "The item for which the expression is least.", withExpression: extreme(-1)},
	{signature: "not_null(any, ...) any", note: "The first argument that is not null.", call: notNull},
	{signature: "reverse(array|string) array|string", note: "The items or characters in reverse order.", call: reverse},
	{signature: "sort(array) array", note: "Sorts numbers, quantities or other strings.", call: sortBy(nil)},
	{signature: "sort_by(array, &expression) array", note: "Sorts by a number, a quantity or another string. Items with identical keys keep their order.", withExpression: sortBy},
	{signature: "starts_with(text string, prefix string) boolean", note: "Whether text starts with prefix.", call: predicate(strings.HasPrefix)},
	{signature: "to_array(any) array", note: "An array as it is, and anything else as an array of one.", call: toArray},
	{signature: "to_number(any) number", note: "A number, or a string that spells one. Anything else gives null.", call: toNumber},
	{signature: "to_string(any) string", note: "A string as it is, and anything else as JSON.", call: toString},
	{signature: "type(any) string", note: "One of null, boolean, number, string, array and object.", call: typeOf},
	{signature: "values(object) array", note: "The values, in the order of their keys.", call: values},
}

// onNumber makes the body of abs, ceil or floor. A whole number that is not
// negative is returned as it is, since converting a large one to float64 would
// round it.
func onNumber(f func(float64) float64) body {
	return func(_ *scope.Scope, a args) (value.Value, error) {
		if n, whole := a[0].Int(); whole && n >= 0 {
			return a[0], nil
		}
		return number(f(a[0].Float()))
	}
}

func requireKind(items []value.Value, kind value.Kind) error {
	for i, item := range items {
		if item.Kind() != kind {
			return fmt.Errorf("invalid type for item %d: %s, expected: %s", i, item.Kind(), kind)
		}
	}
	return nil
}

func average(_ *scope.Scope, a args) (value.Value, error) {
	items := a[0].Items()
	if err := requireKind(items, value.KindNumber); err != nil || len(items) == 0 {
		return null, err
	}
	var total float64
	for _, item := range items {
		total += item.Float()
	}
	return number(total / float64(len(items)))
}

func contains(s *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindString {
		return value.Bool(a[1].Kind() == value.KindString && strings.Contains(a[0].Str(), a[1].Str())), nil
	}
	for _, item := range a[0].Items() {
		if err := s.Step(); err != nil || value.Equal(item, a[1]) {
			return value.Bool(true), err
		}
	}
	return value.Bool(false), nil
}

func join(s *scope.Scope, a args) (value.Value, error) {
	separator, items := a[0].Str(), a[1].Items()
	if err := requireKind(items, value.KindString); err != nil {
		return null, err
	}
	size := len(separator) * max(len(items)-1, 0)
	for _, item := range items {
		size += len(item.Str())
	}
	if err := s.Spend(size); err != nil {
		return null, err
	}
	var out strings.Builder
	out.Grow(size)
	for i, item := range items {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(item.Str())
	}
	return value.String(out.String()), nil
}

func keys(s *scope.Scope, a args) (value.Value, error) {
	members := a[0].Members()
	return buildArray(s, len(members), func(i int) value.Value { return value.String(members[i].Key) })
}

func values(s *scope.Scope, a args) (value.Value, error) {
	members := a[0].Members()
	return buildArray(s, len(members), func(i int) value.Value { return members[i].Value })
}

func length(_ *scope.Scope, a args) (value.Value, error) {
	// The argument has one of the three types, and the other two lengths are zero.
	return value.Int(int64(utf8.RuneCountInString(a[0].Str()) + len(a[0].Items()) + len(a[0].Members()))), nil
}

func applyToEach(s *scope.Scope, expression node, items []value.Value) ([]value.Value, error) {
	results := make([]value.Value, 0, len(items))
	for _, item := range items {
		if err := s.Spend(itemBytes); err != nil {
			return nil, err
		}
		v, err := expression.lenient(s, item)
		if err != nil {
			return nil, err
		}
		results = append(results, v)
	}
	return results, nil
}

func mapItems(expression node) body {
	return func(s *scope.Scope, a args) (value.Value, error) {
		results, err := applyToEach(s, expression, a[1].Items())
		return value.Array(results...), err
	}
}

func merge(s *scope.Scope, a args) (value.Value, error) {
	earlier, later := a[0].Members(), a[1].Members()
	if len(earlier) == 0 {
		return a[1], nil
	}
	if err := s.Spend((len(earlier) + len(later)) * memberBytes); err != nil {
		return null, err
	}
	return value.Object(slices.Concat(earlier, later)...), nil
}

func notNull(_ *scope.Scope, a args) (value.Value, error) {
	if a[0].IsNull() {
		return a[1], nil
	}
	return a[0], nil
}

func reverse(s *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindString {
		runes := []rune(a[0].Str())
		slices.Reverse(runes)
		return chargedString(s, string(runes))
	}
	items := a[0].Items()
	return buildArray(s, len(items), func(i int) value.Value { return items[len(items)-1-i] })
}

func toArray(s *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindArray {
		return a[0], nil
	}
	return value.Array(a[0]), s.Spend(itemBytes)
}

func toNumber(_ *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindNumber {
		return a[0], nil
	}
	if n, err := strconv.ParseInt(a[0].Str(), 10, 64); err == nil {
		return value.Int(n), nil
	}
	if f, err := strconv.ParseFloat(a[0].Str(), 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return value.Float(f), nil
	}
	return null, nil
}

func toString(s *scope.Scope, a args) (value.Value, error) {
	if a[0].Kind() == value.KindString {
		return a[0], nil
	}
	estimate := a[0].Size(s.Remaining())
	if err := s.Spend(estimate); err != nil {
		return null, err
	}
	text := a[0].Text()
	return value.String(text), s.Spend(max(len(text)-estimate, 0))
}

func typeOf(_ *scope.Scope, a args) (value.Value, error) {
	return value.String(a[0].Kind().String()), nil
}
