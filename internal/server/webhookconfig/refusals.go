package webhookconfig

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/pkg/engine"
)

// content is what a configuration of resource webhooks is asked to serve.
type content struct {
	rules []*engine.Rule
	// repair asks for the repair webhooks.
	repair bool
}

// refusals are the parts of a configuration that the cluster does not accept,
// each with the API server's error. They are left out, so that the rest can be registered.
type refusals struct {
	rules  map[*engine.Rule]error
	repair error
}

func (r refusals) empty() bool { return len(r.rules) == 0 && r.repair == nil }

// removeFrom returns c without what was refused.
func (r refusals) removeFrom(c content) content {
	return content{
		rules:  slices.DeleteFunc(slices.Clone(c.rules), func(rule *engine.Rule) bool { return r.rules[rule] != nil }),
		repair: c.repair && r.repair == nil,
	}
}

// reasonFor returns why a rule of the program is left out, or nil.
func (r refusals) reasonFor(program *engine.Program) error {
	for _, rule := range program.Rules {
		if err := r.rules[rule]; err != nil {
			return fmt.Errorf("the API server refused the policy's webhook: %w", err)
		}
	}
	return nil
}

// isRefusal reports whether the cluster objects to what was written, by its own
// validation or by an admission policy, so that the same write would fail again.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch status.Status().Code {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	default:
		return false
	}
}

// findRefusals finds the parts of wanted that the cluster does not accept. A
// refusal need not say which webhook it is about, so this bisects the rules,
// and tests each part with try, which makes a dry run. Earlier rules win over later ones.
//
// If the cluster refuses even an empty configuration, no part is at fault, and
// that refusal is returned as the error.
func findRefusals(wanted content, try func(content) error) (refusals, error) {
	if err := try(content{}); err != nil {
		return refusals{}, err
	}
	found := refusals{rules: map[*engine.Rule]error{}}
	var accepted []*engine.Rule
	var add func(rules []*engine.Rule) error
	add = func(rules []*engine.Rule) error {
		together := slices.Concat(accepted, rules)
		switch err := try(content{rules: together}); {
		case err == nil:
			accepted = together
			return nil
		case !isRefusal(err) || len(rules) == 0:
			return err
		case len(rules) == 1:
			found.rules[rules[0]] = err
			return nil
		}
		half := len(rules) / 2
		if err := add(rules[:half]); err != nil {
			return err
		}
		return add(rules[half:])
	}
	if err := add(wanted.rules); err != nil {
		return refusals{}, err
	}
	if wanted.repair {
		found.repair = try(content{rules: accepted, repair: true})
		if found.repair != nil && !isRefusal(found.repair) {
			return refusals{}, found.repair
		}
	}
	return found, nil
}
