package jmespath

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// extreme makes the bodies of max and max_by for the sign +1, and of min and
// min_by for -1.
func extreme(sign int) func(expression node) body {
	return func(expression node) body {
		return func(s *scope.Scope, a args) (value.Value, error) {
			items := a[0].Items()
			compare, err := itemOrder(s, expression, items)
			if err != nil || len(items) == 0 {
				return null, err
			}
			best := 0
			for i := 1; i < len(items); i++ {
				if compare(i, best) == sign {
					best = i
				}
			}
			return items[best], nil
		}
	}
}

func sortBy(expression node) body {
	return func(s *scope.Scope, a args) (value.Value, error) {
		items := a[0].Items()
		compare, err := itemOrder(s, expression, items)
		if err != nil {
			return null, err
		}
		positions := make([]int, len(items))
		for i := range positions {
			positions[i] = i
		}
		slices.SortStableFunc(positions, compare)
		return buildArray(s, len(items), func(i int) value.Value { return items[positions[i]] })
	}
}

// itemOrder returns a function that compares the items at two positions. Keys that are
// all quantities are ordered by amount, because as text 500m would be greater than 2.
func itemOrder(s *scope.Scope, expression node, items []value.Value) (func(i, j int) int, error) {
	keys, err := sortKeys(s, expression, items)
	if err != nil {
		return nil, err
	}
	var amounts []resource.Quantity
	for _, key := range keys {
		if err := s.Step(); err != nil {
			return nil, err
		}
		amount, isQuantity := parseQuantity(key.Str())
		if !isQuantity {
			return func(i, j int) int { return order(keys[i], keys[j]) }, nil
		}
		amounts = append(amounts, amount)
	}
	// Equal amounts, such as 1Gi and 1024Mi, are ordered as text, so the input's order does not matter.
	return func(i, j int) int { return cmp.Or(amounts[i].Cmp(amounts[j]), order(keys[i], keys[j])) }, nil
}

// sortKeys returns what items are ordered by: the results of the expression,
// or themselves if it is nil. The key of a lone item is never computed.
func sortKeys(s *scope.Scope, expression node, items []value.Value) (keys []value.Value, err error) {
	keys = items
	if len(items) == 0 || len(items) == 1 && expression != nil {
		return keys, nil
	}
	if expression != nil {
		if keys, err = applyToEach(s, expression, items); err != nil {
			return nil, err
		}
	}
	if kind := keys[0].Kind(); kind == value.KindNumber || kind == value.KindString {
		return keys, requireKind(keys, kind)
	}
	return nil, errors.New("invalid type: only numbers or strings can be ordered")
}
