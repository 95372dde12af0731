package jsonpatch

import (
	"errors"
	"fmt"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Patch is a list of operations. It is immutable.
type Patch []operation

type operation struct {
	op         string
	path, from pointer
	value      value.Value
}

// pointer is an RFC 6901 pointer to anything but the root.
type pointer struct {
	text string
	keys []string
}

// Decode reads a list of operations. Null is an empty list.
func Decode(list value.Value) (Patch, error) {
	if list.Kind() != value.KindArray && !list.IsNull() {
		return nil, fmt.Errorf("a JSON patch must be a list of operations, got %s", list.Kind())
	}
	patch := make(Patch, len(list.Items()))
	for i, item := range list.Items() {
		if err := patch[i].decode(item); err != nil {
			return nil, fmt.Errorf("operation %d: %w", i, err)
		}
	}
	return patch, nil
}

func (o *operation) decode(item value.Value) (err error) {
	if item.Kind() != value.KindObject {
		return fmt.Errorf("must be an object, got %s", item.Kind())
	}
	o.op = item.At("op").Str()
	switch o.op {
	case "remove":
	case "add", "replace", "test":
		var given bool
		o.value, given = item.Get("value")
		if !given {
			return errors.New("missing value")
		}
	case "move", "copy":
		if o.from, err = decodePointer(item, "from"); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown op %s: must be add, remove, replace, move, copy or test", item.At("op"))
	}
	o.path, err = decodePointer(item, "path")
	return err
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

func decodePointer(item value.Value, name string) (pointer, error) {
	return parsePointer(name, item.At(name).Str())
}

func parsePointer(name, text string) (pointer, error) {
	if !strings.HasPrefix(text, "/") {
		return pointer{}, fmt.Errorf("%s must begin with a forward slash", name)
	}
	if strings.Count(text, "/") > value.DefaultMaxDepth {
		return pointer{}, fmt.Errorf("%s has more than %d segments", name, value.DefaultMaxDepth)
	}
	keys := strings.Split(text[1:], "/")
	for i, key := range keys {
		if strings.Contains(key, "~") {
			keys[i] = unescape.Replace(key)
		}
	}
	return pointer{text, keys}, nil
}
