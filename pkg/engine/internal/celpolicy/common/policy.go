package common

import (
	"fmt"
	"maps"
	"strings"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Policy is the compiled form of the fields that all kinds have. It is immutable once
// compilation has ended.
type Policy struct {
	Match *match.Constraints
	// Conditions are the matchConditions for the API server. They are as written,
	// except in a variant for Pod controllers.
	Conditions []registrationv1.MatchCondition

	unit        *cel.Unit
	json        bool
	conditions  []*cel.Expr
	annotations []annotation
	deleting    bool
}

type annotation struct {
	key   string
	value *cel.Expr
}

// Activate returns an activation for the policy's expressions, which the caller must Release.
func (p *Policy) Activate(s *eval.State) *cel.Activation {
	a := p.unit.Activate(s)
	if p.json {
		for _, name := range [...]string{cel.Request.Name, cel.OldObject.Name, cel.NamespaceObject.Name} {
			a.Rebind(name, types.NullValue)
		}
	}
	// To a deleting policy, a Namespace is its own namespaceObject.
	if p.deleting && s.IsNamespace() {
		a.Rebind(cel.NamespaceObject.Name, cel.View(&s.Object))
	}
	return a
}

// conditionsField is the name of the list of conditions in the spec.
func (p *Policy) conditionsField() string {
	if p.deleting {
		return "conditions"
	}
	return "matchConditions"
}

// CompiledConditions returns the matchConditions, which are read-only.
func (p *Policy) CompiledConditions() []*cel.Expr { return p.conditions }

// Holds evaluates the matchConditions. If one is false, errors in the others are ignored.
func (p *Policy) Holds(s *eval.State) (bool, error) {
	if len(p.conditions) == 0 {
		return true, nil
	}
	a := p.Activate(s)
	defer a.Release()
	holds, culprit, err := a.All(p.conditions)
	if s.Explain != nil && culprit != nil {
		for i, e := range p.conditions {
			if e == culprit {
				s.Explain(describe(p.conditionsField(), i, e, err))
			}
		}
	}
	return holds, err
}

// describe explains an expression that is false, or has an error.
func describe(list string, i int, e *cel.Expr, err error) string {
	verdict := "is false"
	if err != nil {
		verdict = "cannot be evaluated"
	}
	return fmt.Sprintf("%s[%d] %s: %s", list, i, verdict, strings.Join(strings.Fields(e.Text), " "))
}

// Annotate adds the auditAnnotations to an outcome's properties. If one fails, its error
// becomes its value, since an annotation must not change a verdict.
func (p *Policy) Annotate(a *cel.Activation, outcome *eval.Outcome) {
	if len(p.annotations) == 0 {
		return
	}
	properties := make(map[string]string, len(p.annotations)+len(outcome.Properties))
	for _, annotation := range p.annotations {
		text, err := evalText(a, annotation.value)
		if err != nil {
			text = "failed to evaluate audit annotation: " + err.Error()
		}
		if text != "" {
			properties[annotation.key] = text
		}
	}
	maps.Copy(properties, outcome.Properties)
	outcome.Properties = properties
}

// maxText bounds a message or an annotation, as Kubernetes does the latter.
const maxText = 10 << 10

// evalText evaluates an expression that gives a string, or null for an empty one.
func evalText(a *cel.Activation, e *cel.Expr) (string, error) {
	result, err := a.Eval(e)
	if err != nil || result == types.NullValue {
		return "", err
	}
	text, ok := result.(types.String)
	if !ok {
		return "", fmt.Errorf("must evaluate to string but got %s", result.Type().TypeName())
	}
	a.Note(string(text))
	return strings.Clone(clip.After(string(text), maxText)), nil // it may be part of the request's body
}
