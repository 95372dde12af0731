package status

// layout says where the policy kinds of one API group keep things in status.
type layout struct {
	// conditions is the path of the list of conditions.
	conditions []string
	// derived are the fields that follow from the spec. One that a program does
	// not give is removed.
	derived []string
}

// layouts are by API group.
var layouts = map[string]layout{
	"kyverno.io": {
		conditions: []string{"conditions"},
		derived:    []string{"autogen", "rulecount", "validatingadmissionpolicy", "ready"},
	},
}
