package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Data is a parsed JSON value. It is immutable, so any number of requests can
// share it. The zero Data is null. Its methods are:
//
//	Query(expression string) (Data, error) // evaluates JMESPath, as a policy would
//	Any() any                              // a copy, made of maps, slices and scalars
//	MarshalJSON() ([]byte, error)          // with sorted keys
//	Within(namespace string) Data          // lets that namespace's policies read it
//	Confidential() Data                    // keeps it out of results, like a Secret
type Data = eval.Data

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

// ListData returns an array of the items, and copies none of them.
func ListData(items []Data) Data {
	values := make([]value.Value, len(items))
	for i, item := range items {
		values[i] = eval.ValueOf(item)
	}
	return eval.DataOf(value.Array(values...))
}
