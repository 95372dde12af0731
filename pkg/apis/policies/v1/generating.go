package v1

// GeneratingPolicySpec says what objects a trigger brings about.
type GeneratingPolicySpec struct {
	CommonSpec `json:",inline"`

	// Evaluation says when the policy is evaluated, and what becomes of its objects.
	Evaluation GeneratingEvaluation `json:"evaluation,omitzero,omitempty"`
	// Generate entries are evaluated in order.
	Generate []Generation `json:"generate"`
	// UseServerSideApply writes the objects by server-side apply.
	UseServerSideApply bool `json:"useServerSideApply,omitempty"`
}

// GeneratingEvaluation says when a GeneratingPolicy is evaluated, and what becomes of its objects.
type GeneratingEvaluation struct {
	// Admission makes requests triggers. It is on by default.
	Admission Toggle `json:"admission,omitzero,omitempty"`
	// Synchronize keeps the objects as the policy renders them. It is off by default.
	Synchronize Toggle `json:"synchronize,omitzero,omitempty"`
	// GenerateExisting also generates for the triggers that exist already. It is off by default.
	GenerateExisting Toggle `json:"generateExisting,omitzero,omitempty"`
	// OrphanDownstreamOnPolicyDelete leaves the objects when the policy goes. It is off by default.
	OrphanDownstreamOnPolicyDelete Toggle `json:"orphanDownstreamOnPolicyDelete,omitzero,omitempty"`
	// SkipBackgroundRequests ignores the requests that Sluice makes itself. The default is true.
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
}

// Generation has either an expression or a template.
type Generation struct {
	// Expression calls generator.Apply.
	Expression string `json:"expression,omitempty"`
	// Template gives the objects as YAML.
	Template *Template `json:"template,omitempty"`
}

// Template gives objects as YAML.
type Template struct {
	// Value has one object in each document.
	Value string `json:"value"`
	// Interpolate is none, the default, or cel to evaluate each (( expression )).
	// +kubebuilder:validation:Enum=none;cel
	Interpolate string `json:"interpolate,omitempty"`
}
