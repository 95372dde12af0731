package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// NewData converts maps, slices and scalars, and keeps no reference to them.
func NewData(x any) (Data, error) {
	v, err := value.From(x)
	return eval.DataOf(v), err
}

// ParseData parses JSON.
func ParseData(text []byte) (Data, error) {
	v, err := value.Parse(string(text))
	return eval.DataOf(v), err
}

// ParsedDataSize estimates the memory of what ParseData would return, without parsing the text.
func ParsedDataSize(text []byte) int { return eval.MemoryToParse(text) }

// ListData returns an array of the items, and copies none of them.
func ListData(items []Data) Data {
	values := make([]value.Value, len(items))
	for i, item := range items {
		values[i] = eval.ValueOf(item)
	}
	return eval.DataOf(value.Array(values...))
}
