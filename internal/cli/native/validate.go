package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"sluice.dev/sluice/pkg/engine"
)

var errWithheld = errors.New("an expression resulted in an error, which is withheld since it may quote a Secret")

// validate returns a pass, followed by a result for each expression that is false or has an error.
func (p *policy) validate(ctx context.Context, r *request, b *binding, param runtime.Object) []engine.Result {
	review := admissioncel.CreateAdmissionRequest(r.Attributes, metav1.GroupVersionResource(r.GetResource()), metav1.GroupVersionKind(r.GetKind()))
	evaluate := func(e admissioncel.ConditionEvaluator, budget int64) ([]admissioncel.EvaluationResult, int64, error) {
		variables := admissioncel.OptionalVariableBindings{VersionedParams: param}
		return e.ForInput(ctx, r.VersionedAttributes, review, variables, admissioncel.CreateNamespaceObject(r.namespace), budget)
	}
	checks, budget, checksErr := evaluate(p.checks, celconfig.RuntimeCELCostBudget)
	if checksErr != nil {
		return []engine.Result{p.expressionFault(r, b, checksErr)}
	}
	messages, _, messagesErr := evaluate(p.messages, budget)
	annotations, _, annotationsErr := evaluate(p.annotations, celconfig.RuntimeCELCostBudget)
	if err := errors.Join(messagesErr, annotationsErr); err != nil {
		return []engine.Result{p.expressionFault(r, b, err)}
	}

	results := []engine.Result{{Status: engine.Pass}}
	for i, check := range checks {
		switch {
		case check.Error != nil:
			results = append(results, p.expressionFault(r, b, check.Error))
		case check.EvalResult != types.True:
			written := p.validations[i]
			message := cmp.Or(strings.TrimSpace(written.Message), "failed expression: "+strings.TrimSpace(written.Expression))
			if !p.readsSecret(r) {
				message = cmp.Or(computedMessage(messages[i]), message)
			}
			results = append(results, engine.Result{Status: engine.Fail, Message: message, Blocks: b.denies})
		}
	}
	for _, annotation := range annotations {
		if annotation.Error != nil {
			// An API server denies this whatever the binding's actions are.
			results = append(results, p.expressionFault(r, &binding{denies: true}, fmt.Errorf("audit annotation: %w", annotation.Error)))
		}
	}
	return results
}

// computedMessage is empty unless a messageExpression gave text that an API server would show.
func computedMessage(result admissioncel.EvaluationResult) string {
	text, _ := result.EvalResult.(types.String)
	message := strings.TrimSpace(string(text))
	if len(message) > celconfig.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(message, "\n") {
		return ""
	}
	return message
}
