package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

type (
	// Data is a parsed JSON value that requests share. Its methods are Query,
	// Any, MarshalJSON, Within and Confidential.
	Data = eval.Data
	// Function describes a JMESPath function: its Name, Signature and a Note.
	Function = jmespath.Function
)

// NewData converts maps, slices and scalars.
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

// Functions lists the JMESPath functions, by name.
func Functions() []Function { return jmespath.Functions() }

// SyntaxTree returns the syntax tree of a JMESPath expression, a node to a line.
func SyntaxTree(expression string) (string, error) { return jmespath.Tree(expression) }

// CheckQuery returns what is wrong with a JMESPath expression, if anything.
func CheckQuery(expression string) error {
	_, err := jmespath.Compile(expression)
	return err
}
