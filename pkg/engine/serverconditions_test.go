package engine_test

import (
	"fmt"
	"testing"
)

// Kubernetes 1.29 compiles a new match condition as 1.28 does.
func TestConditionsThatAnAPIServerCouldRefuseAreLeftToSluice(t *testing.T) {
	e := newEngine(t)
	request := review{object: configMap(``, ``)}.decode(t, e)
	for expression, c := range map[string]struct{ forServer, holds bool }{
		`object.?metadata.name.orValue('') == 'cart'`:      {true, true},
		`sets.contains(['cart'], [request.name])`:          {false, true},
		`sets.contains(['other'], [request.name])`:         {false, false},
		`'%s'.format([request.name]) == 'cart'`:            {false, true},
		`isIP(request.name)`:                               {false, false},
		`[request.name].all(i, name, name.size() > i + 1)`: {false, true},
	} {
		condition := fmt.Sprintf(`matchConditions: [{name: c, expression: %q}]`, expression)
		classic := compile(t, e, clusterPolicy(`webhookConfiguration: {`+condition+`}, `+celRule(celCheck(`true`))))
		if sent := classic.Programs()[0].MatchConditions[0].Expression; (sent == expression) != c.forServer {
			t.Errorf("for %s, a ClusterPolicy gives the API server %s", expression, sent)
		}
		if response, err := e.Validate(t.Context(), classic, request); err != nil || (len(response.Results) > 0) != c.holds {
			t.Errorf("%s: got %v, %v", expression, response.Results, err)
		}
		program := compile(t, e, vpol(vpolOnPods+`autogen: {podControllers: {controllers: []}}, `+condition+`, `+vpolNever)).Programs()[0]
		if sent := program.MatchConditions; (len(sent) > 0) != c.forServer {
			t.Errorf("for %s, a ValidatingPolicy gives the API server %v", expression, sent)
		}
	}
}

// A policy that moved to another path would go unjudged during a rolling upgrade.
func TestConditionsThatOnlyTheOldestServerRefusesKeepTheirWebhook(t *testing.T) {
	e := newEngine(t)
	for expression, want := range map[string]bool{
		`sets.contains(['cart'], [request.name])`: true,
		`isIP(request.name)`:                      false,
	} {
		condition := fmt.Sprintf(`matchConditions: [{name: c, expression: %q}]`, expression)
		program := compile(t, e, vpol(vpolOnPods+condition+`, `+vpolNever)).Programs()[0]
		if program.OwnWebhook != want {
			t.Errorf("for %s, OwnWebhook is %t", expression, program.OwnWebhook)
		}
	}
}
