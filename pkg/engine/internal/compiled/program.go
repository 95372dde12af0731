// Package compiled is the contract between the front ends and the evaluator. A front
// end turns a policy of its language into a Program, which describes each rule with
// data and small interfaces. The evaluator runs it without knowing the language.
package compiled

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// Program is a compiled policy. The fields of the first group are documented at engine.Program.
type Program struct {
	Key                   model.Key
	Admission, Background bool
	FailOpen              bool
	TimeoutSeconds        int32
	MatchConditions       []registrationv1.MatchCondition
	OwnWebhook            bool
	Reinvoked             bool
	MatchConstraints      *registrationv1.MatchResources
	JSON                  bool
	AdmissionOnly         bool
	Rules                 []*Rule
	Deletion              *Deletion
	Warnings              []model.Warning
	Status                map[string]any

	// EmitWarning shows the requester the results that do not deny the request.
	EmitWarning bool
	// ApplyOne stops after the first rule that applies.
	ApplyOne bool
	// Conditions, if set, must hold for any rule to match.
	Conditions Conditions
	// ConditionReads are the paths below "request" that Conditions read.
	ConditionReads [][]string
}

// Conditions are the match conditions of a policy's webhook.
type Conditions interface {
	// Holds evaluates them all.
	Holds(s *eval.State) (bool, error)
	// WithheldHold evaluates those that are not given to the API server.
	WithheldHold(s *eval.State) (bool, error)
}

// NewProgram returns a program without rules.
func NewProgram(policy *unstructured.Unstructured) *Program {
	return &Program{Key: model.Key{Kind: policy.GetKind(), Namespace: policy.GetNamespace(), Name: policy.GetName()}}
}

// DigestSeparator ends the part of a rule's Digest that covers which triggers it matches.
const DigestSeparator = "-"

// Digest identifies a part of a policy. It is stored in inventories.
func Digest(part any) string {
	text, _ := json.Marshal(part) // it was decoded from JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
