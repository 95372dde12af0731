package classic

import (
	"bytes"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// hasVariables reports whether a mutation may depend on the object. One that
// does not gives the same result however often it is merged.
func hasVariables(in *kyvernov1.Mutation) bool {
	text, _ := json.Marshal(in) // it was decoded from JSON
	return bytes.Contains(text, []byte("{{"))
}

// avoidRepeats keeps the copy of a mutate rule from making a change that its original would
// make again in the Pods. conditionReads is what the policy's match conditions read.
func (rule *policyRule) avoidRepeats(original *policyRule, conditionReads [][]string) {
	creates := func(s model.Subscription) bool { return slices.Contains(s.Operations, admissionv1.Create) }
	if slices.ContainsFunc(original.Subscriptions, creates) && autogen.ReadsOnlyTemplate(slices.Concat(conditionReads, original.Reads.Paths)) {
		rule.Mutator = mutate.OfTemplate{Body: rule.Mutator, Applies: rule.appliesTo}
	}
}

func (rule *policyRule) appliesTo(s *eval.State, request *eval.Request) (bool, error) {
	rule.bindRequest(s, request)
	holds, _, err := rule.preconditions.EvalMessage(&s.Scope)
	return holds && err == nil, err
}
