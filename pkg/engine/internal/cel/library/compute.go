package library

import (
	"fmt"
	"slices"
	"time"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func valueFunctions() []celgo.EnvOption {
	return slices.Concat(
		function("math.round", types.DoubleType, round, types.DoubleType, types.IntType),
		function("time.now", types.TimestampType, now),
		function("time.truncate", types.TimestampType, truncate, types.TimestampType, types.DurationType),
		function("time.toCron", stringType, toCron, types.TimestampType),
		function("random random.random", stringType, random),
		function("random random.random", stringType, random, stringType),
		function("parseServiceAccount user.parseServiceAccount", types.NewMapType(stringType, stringType), parseServiceAccount, stringType),
		function("listObjToMap transform.listObjToMap", mapType, listObjToMap, listType, listType, stringType, stringType),
	)
}

func round(a args) (ref.Val, error) {
	return types.Double(jmespath.Round(float64(a[0].(types.Double)), int64(a[1].(types.Int)))), nil
}

func now(args) (ref.Val, error) { return types.Timestamp{Time: time.Now().UTC()}, nil }

func truncate(a args) (ref.Val, error) {
	return types.Timestamp{Time: a[0].(types.Timestamp).Truncate(a[1].(types.Duration).Duration)}, nil
}

func toCron(a args) (ref.Val, error) {
	return types.String(jmespath.Cron(a[0].(types.Timestamp).UTC())), nil
}

func random(a args) (ref.Val, error) {
	pattern := "[0-9a-z]{8}"
	if len(a) > 0 {
		pattern = a.text(0)
	}
	text, err := jmespath.Random(pattern)
	return types.String(text), err
}

func parseServiceAccount(a args) (ref.Val, error) {
	namespace, name := lookup.ServiceAccount(a.text(0))
	return view(value.FromStringMap(map[string]string{"Name": name, "Namespace": namespace})), nil
}

// listObjToMap pairs a field of each item of one list with a field of the item
// at the same index of another.
func listObjToMap(a args) (ref.Val, error) {
	keys, err := column(a[0], a.text(2))
	if err != nil {
		return nil, err
	}
	values, err := column(a[1], a.text(3))
	if err != nil {
		return nil, err
	}
	if len(keys) != len(values) {
		return nil, fmt.Errorf("the lists must be equally long, but have %d and %d items", len(keys), len(values))
	}
	members := make([]value.Member, len(keys))
	for i, key := range keys {
		if key.Kind() != value.KindString {
			return nil, fmt.Errorf("the key of item %d must be a string, not %s", i, key.Kind())
		}
		members[i] = value.Member{Key: key.Str(), Value: values[i]}
	}
	return view(value.Object(members...)), nil
}

// column returns one field of every item of a list.
func column(list ref.Val, field string) ([]value.Value, error) {
	items, err := cel.ToValue(list)
	if err != nil {
		return nil, err
	}
	fields := make([]value.Value, len(items.Items()))
	for i, item := range items.Items() {
		var found bool
		fields[i], found = item.Get(field)
		if !found {
			return nil, fmt.Errorf("item %d has no field %.100q", i, field)
		}
	}
	return fields, nil
}
