package jmespath

import (
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const containerNames = "request.object.spec.[initContainers, containers][].name"

func mustEval(t *testing.T, s *scope.Scope, text string) value.Value {
	t.Helper()
	result, err := mustCompile(t, text).Eval(s)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOnlyWhatDependsOnTheRequestAloneIsComputedOnce(t *testing.T) {
	for text, want := range map[string]bool{
		containerNames:                    true,
		"keys(request)":                   true,
		"[request.operation, o.str]":      false,
		"[request.operation, time_now()]": false,
		"[request.operation, keys(@)]":    false,
	} {
		s := newScope(t.Context())
		if got := value.Same(mustEval(t, s, text), mustEval(t, s, text)); got != want {
			t.Errorf("%s is computed once: %t, want %t", text, got, want)
		}
	}
}

func TestARememberedResultCostsAndCountsAsAComputedOne(t *testing.T) {
	s := newScope(t.Context())
	mustEval(t, s, containerNames)
	cost, reads := testBudget-s.Remaining(), s.RequestReads()
	mustEval(t, s, containerNames)
	if got := testBudget - s.Remaining(); cost == 0 || got != 2*cost {
		t.Errorf("twice cost %d bytes, and once %d", got, cost)
	}
	if got := s.RequestReads(); reads == 0 || got != 2*reads {
		t.Errorf("twice read the request %d times, and once %d", got, reads)
	}
	if err := s.Spend(s.Remaining()); err != nil {
		t.Fatal(err)
	}
	if _, err := mustCompile(t, containerNames).Eval(s); !scope.IsAbort(err) {
		t.Errorf("with no budget left, got %v", err)
	}
}

func TestAResultIsRememberedForOneRequest(t *testing.T) {
	s := newScope(t.Context())
	expect := func(want string) {
		t.Helper()
		if got := mustEval(t, s, containerNames).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(`["setup","app","proxy"]`)
	mark := s.Mark()
	s.Bind("request", value.MustParse(`{"object":{"spec":{"containers":[{"name":"other"}]}}}`), scope.FromRequest)
	expect(`["other"]`)
	s.Release(mark)
	expect(`["setup","app","proxy"]`)

	before := mustEval(t, s, containerNames)
	s.Reset(t.Context(), testBudget)
	s.Bind("request", document.At("request"), scope.FromRequest)
	if value.Same(before, mustEval(t, s, containerNames)) {
		t.Error("a result outlived its evaluation")
	}
}
