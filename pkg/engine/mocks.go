package engine

import (
	"fmt"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Mocks give variables their values in a test. A context entry that would read
// a cluster, a service or a registry then loads nothing, and its mock stands for
// its final value. Entries of type variable are computed as always.
type Mocks struct {
	// Variables are merged into the built-in ones, "request" included.
	Variables map[string]any
	// ByRule holds more, by the name of a rule or of the rule that it was copied
	// from. They come too late to change what the rule matches.
	ByRule map[string]map[string]any
	// Live names the sources, such as "apiCall", whose entries are loaded unless
	// they are mocked.
	Live []string
}

func (m *Mocks) convert() (_ *eval.Mocks, err error) {
	if m == nil {
		return nil, nil
	}
	mocks := &eval.Mocks{ByRule: map[string]value.Value{}, Live: m.Live}
	if mocks.Variables, err = value.From(m.Variables); err != nil {
		return nil, fmt.Errorf("the mocked variables are not JSON: %w", err)
	}
	for rule, variables := range m.ByRule {
		if mocks.ByRule[rule], err = value.From(variables); err != nil {
			return nil, fmt.Errorf("the mocked variables of rule %s are not JSON: %w", rule, err)
		}
	}
	return mocks, nil
}
