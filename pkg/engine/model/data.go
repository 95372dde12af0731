package model

import (
	"context"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/marked"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// DefaultMaxRuleBytes is the memory budget of one evaluation, unless another is set.
const DefaultMaxRuleBytes = 16 << 20

// Data is a parsed JSON value. It is immutable, so any number of requests can
// share it. The zero Data is null.
type Data marked.Value

// Within marks the data as coming from one namespace only, which lets the
// policies of that namespace read it.
func (d Data) Within(namespace string) Data {
	v := marked.Value(d)
	return Data(marked.New(v.JSON(), namespace, v.Confidential()))
}

// Confidential marks the data as made from Secrets, which keeps it out of results.
func (d Data) Confidential() Data {
	v := marked.Value(d)
	return Data(marked.New(v.JSON(), v.Namespace(), true))
}

// Any returns a copy, made of maps, slices and scalars.
func (d Data) Any() any { return marked.Value(d).JSON().Any() }

// MarshalJSON encodes the data, with sorted keys.
func (d Data) MarshalJSON() ([]byte, error) { return marked.Value(d).JSON().MarshalJSON() }

// Query evaluates a JMESPath expression on the data, as a policy would.
func (d Data) Query(expression string) (Data, error) {
	result, _, err := d.QueryWithSize(expression)
	return result, err
}

// memoryPerTextByte is the most memory that a value takes for each byte of its JSON.
const memoryPerTextByte = 16

// QueryWithSize is like Query, and also estimates the most memory that the result can add
// to that of the data. What the result shares with the data does not count.
func (d Data) QueryWithSize(expression string) (_ Data, bytes int, _ error) {
	expr, err := jmespath.Compile(expression)
	if err != nil {
		return Data{}, 0, err
	}
	v := marked.Value(d)
	// The budget grows with the data, which can be all objects of a kind.
	budget := DefaultMaxRuleBytes + v.JSON().Size(1<<30)
	s := scope.New(context.Background(), budget)
	result, err := expr.Search(s, v.JSON())
	// What the query made and then dropped does not stay in memory.
	made := budget - s.Remaining()
	bytes = min(made, memoryPerTextByte*result.Size(made))
	return Data(marked.New(result, v.Namespace(), v.Confidential())), bytes, err
}

// QueryFunction describes a JMESPath function to users.
type QueryFunction struct{ Name, Signature, Note string }
