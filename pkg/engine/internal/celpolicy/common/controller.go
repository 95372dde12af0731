package common

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/pkg/engine/internal/cel"
)

// controllerConditions rewrites a variant's conditions for the API server, which
// sees the controller itself. It returns none unless each of them then reads
// exactly what it reads in the view. Sluice evaluates them in any case.
func (c *Compiler) controllerConditions(written []registrationv1.MatchCondition) []registrationv1.MatchCondition {
	rewritten := slices.Clone(written)
	for i, original := range c.Policy.conditions {
		rewritten[i].Expression = c.View.Redirect(original.Text)
		e := c.cel.Compile(rewritten[i].Expression)
		if e.Err != nil || !slices.EqualFunc(original.Reads, e.Reads, c.sameField) {
			return nil
		}
	}
	return rewritten
}

// sameField reports whether a path in the view and one in the controller lead to the same value.
func (c *Compiler) sameField(inView, inController []string) bool {
	if inView[0] != cel.Object.Name && inView[0] != cel.OldObject.Name {
		return slices.Equal(inView, inController)
	}
	want, ok := c.View.ControllerPath(inView[1:])
	return ok && inView[0] == inController[0] && slices.Equal(want, inController[1:])
}
