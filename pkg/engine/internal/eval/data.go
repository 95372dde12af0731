package eval

import (
	"context"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// DefaultMaxBytes is the budget of an evaluation, unless another is set.
const DefaultMaxBytes = 16 << 20

// Data is a parsed JSON value. It is immutable, so any number of requests can
// share it. The zero Data is null.
type Data struct {
	value        value.Value
	namespace    string
	confidential bool
}

// DataOf wraps a value.
func DataOf(v value.Value) Data { return Data{value: v} }

// ValueOf unwraps it. It is no method, because the facade exports those.
func ValueOf(d Data) value.Value { return d.value }

// Within marks the data as coming from one namespace only, which lets the
// policies of that namespace read it.
func (d Data) Within(namespace string) Data { return Data{d.value, namespace, d.confidential} }

// Confidential marks the data as made from Secrets, which keeps it out of results.
func (d Data) Confidential() Data { return Data{d.value, d.namespace, true} }

// IsConfidential reports whether the data is so marked.
func IsConfidential(d Data) bool { return d.confidential }

// Any returns a copy, made of maps, slices and scalars.
func (d Data) Any() any { return d.value.Any() }

// MarshalJSON encodes the data, with sorted keys.
func (d Data) MarshalJSON() ([]byte, error) { return d.value.MarshalJSON() }

// Query evaluates a JMESPath expression on the data, as a policy would.
func (d Data) Query(expression string) (Data, error) {
	expr, err := jmespath.Compile(expression)
	if err != nil {
		return Data{}, err
	}
	// The budget grows with the data, which can be all objects of a kind.
	budget := DefaultMaxBytes + d.value.Size(1<<30)
	result, err := expr.Search(scope.New(context.Background(), budget), d.value)
	return Data{result, d.namespace, d.confidential}, err
}
