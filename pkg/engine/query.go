package engine

import "sluice.dev/sluice/pkg/engine/internal/expr/jmespath"

// CheckQuery returns what is wrong with a JMESPath expression, if anything.
func CheckQuery(expression string) error {
	_, err := jmespath.Compile(expression)
	return err
}

// QueryTree returns the syntax tree of a JMESPath expression, a node to a line.
// The text is for people, and its form may change.
func QueryTree(expression string) (string, error) { return jmespath.Tree(expression) }

// QueryFunctions lists the JMESPath functions, by name.
func QueryFunctions() []QueryFunction {
	var all []QueryFunction
	for _, function := range jmespath.Functions() {
		all = append(all, QueryFunction(function))
	}
	return all
}
