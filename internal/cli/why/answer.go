// Package why judges single objects by a cluster's own policies and exceptions, as
// admission would, and says what denies, warns or changes them. It writes nothing.
package why

import (
	"slices"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Verdict is what would become of a request.
type Verdict string

// The verdicts.
const (
	Admitted Verdict = "admitted"
	Denied   Verdict = "denied"
	// Exempt is for a request that no policy sees.
	Exempt Verdict = "exempt"
	// Undecided is for a request that depends on a lookup which the command line could not make.
	Undecided Verdict = "undecided"
)

// Effect is what a policy does to a request.
type Effect string

// The effects.
const (
	Denies  Effect = "denies"
	Unknown Effect = "unknown"
	Warns   Effect = "warns"
	Changes Effect = "changes"
	// Audits is a violation that goes into reports, and that the requester is not told of.
	Audits Effect = "audits"
)

// effects are in the order in which they are shown.
var effects = []Effect{Denies, Unknown, Warns, Changes, Audits}

// Answer is what admission would do with one object. It holds no Secret values.
type Answer struct {
	Object    sluicev1.ObjectReference `json:"object"`
	Operation string                   `json:"operation"`
	Verdict   Verdict                  `json:"verdict"`
	// Exemption names the settings that exempt the request.
	Exemption string   `json:"exemption,omitempty"`
	Reasons   []Reason `json:"reasons"`
}

// Reason is the effect of one rule, or the changes of one policy.
type Reason struct {
	Effect    Effect `json:"effect"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Policy    string `json:"policy"`
	// Rules is empty for a policy whose rules have no names.
	Rules   []string `json:"rules,omitempty"`
	Message string   `json:"message,omitempty"`
	Fields  []Field  `json:"fields,omitempty"`

	violations []engine.Violation
}

// Field is a place in the object. The values are mostly JSON, and empty for a field that is not set.
type Field struct {
	Path  string `json:"path"`
	Value string `json:"value,omitempty"`
	Fix   string `json:"fix,omitempty"`
	// NewValue is what a mutation leaves there.
	NewValue string `json:"newValue,omitempty"`
}

func (r Reason) key() engine.Key {
	return engine.Key{Kind: r.Kind, Namespace: r.Namespace, Name: r.Policy}
}

func newReason(effect Effect, rules ...*engine.Rule) Reason {
	key := rules[0].Program.Key
	reason := Reason{Effect: effect, Kind: key.Kind, Namespace: key.Namespace, Policy: key.Name}
	for _, rule := range rules {
		if rule.Traits.Named {
			reason.Rules = append(reason.Rules, rule.Name)
		}
	}
	return reason
}

// with returns the reasons that have an effect.
func (a *Answer) with(effect Effect) []Reason {
	return slices.DeleteFunc(slices.Clone(a.Reasons), func(r Reason) bool { return r.Effect != effect })
}

// conclude sorts the reasons, and draws the verdict from them.
func (a *Answer) conclude() {
	slices.SortStableFunc(a.Reasons, func(a, b Reason) int { return slices.Index(effects, a.Effect) - slices.Index(effects, b.Effect) })
	switch {
	case len(a.with(Denies)) > 0:
		a.Verdict = Denied
	case len(a.with(Unknown)) > 0:
		a.Verdict = Undecided
	default:
		a.Verdict = Admitted
	}
}
