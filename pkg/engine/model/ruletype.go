package model

// RuleType says what a rule does. The linter checks that every switch over it lists every type.
type RuleType uint8

// The rule types.
const (
	Validate RuleType = iota
	Mutate
	Generate
	MutateExisting
	// VerifyImages pins images in the mutating phase, and judges them in the validating one.
	VerifyImages
)

// RuleTypes returns every type, in the order of their constants.
func RuleTypes() []RuleType {
	var all []RuleType
	for t := RuleType(0); t.describe().name != ""; t++ {
		all = append(all, t)
	}
	return all
}

// ruleTypeInfo is what the methods of a RuleType answer.
type ruleTypeInfo struct {
	name, category                 string
	mutates, validates, background bool
}

func (t RuleType) describe() ruleTypeInfo {
	switch t {
	case Validate:
		return ruleTypeInfo{name: "validate", category: "validate", validates: true}
	case Mutate:
		return ruleTypeInfo{name: "mutate", category: "mutate", mutates: true}
	case Generate:
		return ruleTypeInfo{name: "generate", category: "generate", background: true}
	case MutateExisting:
		return ruleTypeInfo{name: "mutateExisting", category: "mutate", background: true}
	case VerifyImages:
		return ruleTypeInfo{name: "imageVerify", category: "imageVerify", mutates: true, validates: true}
	}
	return ruleTypeInfo{}
}

// String returns "validate", "mutate", "generate", "mutateExisting" or "imageVerify".
func (t RuleType) String() string { return t.describe().name }

// Category is the type's name in Kyverno's metrics, where a mutate-existing rule counts as "mutate".
func (t RuleType) Category() string { return t.describe().category }

// Mutates reports whether rules of this type run in the mutating phase of admission.
// A type may have both a mutating and a validating phase.
func (t RuleType) Mutates() bool { return t.describe().mutates }

// Validates reports whether rules of this type run in the validating phase of admission.
func (t RuleType) Validates() bool { return t.describe().validates }

// IsBackground reports whether a request only triggers rules of this type, and
// their work is done after admission.
func (t RuleType) IsBackground() bool { return t.describe().background }
