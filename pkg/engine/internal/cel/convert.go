package cel

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Valuer is a CEL value that knows its JSON form.
type Valuer interface {
	JSON() (value.Value, error)
}

// ToValue returns the JSON form of a CEL value. It copies no view. Bytes become
// base64, timestamps RFC 3339, and an optional its value or null.
func ToValue(v ref.Val) (value.Value, error) {
	// Lists that share their items can be exponentially large, so each item is counted.
	c := converter{items: costLimit}
	return c.convert(v, value.DefaultMaxDepth)
}

type converter struct{ items int }

var errTooLarge = errors.New("the value is too large, or nested too deeply")

func (c *converter) convert(v ref.Val, depth int) (value.Value, error) {
	c.items--
	if c.items < 0 || depth < 0 {
		return value.Value{}, errTooLarge
	}
	switch v := v.(type) {
	case *objectView:
		return v.json(), nil
	case *listView:
		return v.json(), nil
	case Valuer:
		return v.JSON()
	case *types.Optional:
		if !v.HasValue() {
			return value.Value{}, nil
		}
		return c.convert(v.GetValue(), depth-1)
	case traits.Mapper:
		return c.object(v, depth)
	case traits.Lister:
		var items []value.Value
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := c.convert(it.Next(), depth-1)
			if err != nil {
				return value.Value{}, err
			}
			items = append(items, item)
		}
		return value.Array(items...), nil
	default:
		return scalar(v)
	}
}

func (c *converter) object(entries traits.Mapper, depth int) (value.Value, error) {
	var members []value.Member
	for it := entries.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		name, ok := key.(types.String)
		if !ok {
			return value.Value{}, fmt.Errorf("the keys of an object must be strings, not %s", key.Type().TypeName())
		}
		member, err := c.convert(entries.Get(key), depth-1)
		if err != nil {
			return value.Value{}, err
		}
		members = append(members, value.Member{Key: string(name), Value: member})
	}
	return value.Object(members...), nil
}

func scalar(v ref.Val) (value.Value, error) {
	switch v := v.(type) {
	case types.Null:
		return value.Value{}, nil
	case types.Bool:
		return value.Bool(bool(v)), nil
	case types.String:
		return value.String(string(v)), nil
	case types.Int:
		return value.Int(int64(v)), nil
	case types.Uint:
		if v > math.MaxInt64 {
			return value.Float(float64(v)), nil
		}
		return value.Int(int64(v)), nil
	case types.Double:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return value.Value{}, fmt.Errorf("%v has no JSON form", f)
		}
		return value.Float(float64(v)), nil
	case types.Bytes:
		return value.String(base64.StdEncoding.EncodeToString(v)), nil
	case types.Timestamp:
		return value.String(v.UTC().Format(time.RFC3339Nano)), nil
	case types.Duration:
		return scalar(v.ConvertToType(types.StringType))
	case *types.Err:
		return value.Value{}, v
	default:
		return value.Value{}, fmt.Errorf("a value of type %s has no JSON form", v.Type().TypeName())
	}
}
