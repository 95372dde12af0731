package webhookconfig

import (
	"errors"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

func TestRestorationsAreCounted(t *testing.T) {
	type step struct {
		found syncResult
		err   error
	}
	first, second, third, anew := revision{"a", 1}, revision{"a", 2}, revision{"a", 3}, revision{"b", 1}
	kept := func(e revision) step { return step{found: syncResult{read: true, revision: e}} }
	wrote := func(from, to revision) step {
		return step{found: syncResult{read: true, wrote: true, replaced: from, revision: to}}
	}
	for name, c := range map[string]struct {
		steps []step
		want  int
	}{
		"the first registration":   {[]step{wrote(revision{}, first)}, 0},
		"a new leader":             {[]step{kept(first), kept(first)}, 0},
		"a write for a new policy": {[]step{kept(first), wrote(first, second), kept(second)}, 0},
		"deleted":                  {[]step{kept(first), wrote(revision{}, anew), kept(anew)}, 1},
		"edited":                   {[]step{kept(first), wrote(second, third)}, 1},
		"edited and put back":      {[]step{kept(first), kept(third)}, 1},
		"switched off and on":      {[]step{{found: syncResult{read: true, suspended: true, revision: first}}, wrote(first, second)}, 1},
		"missing for a while":      {[]step{{syncResult{read: true}, errors.New("refused")}, wrote(revision{}, first)}, 1},
	} {
		m := &managedConfiguration{configuration: typedConfiguration[*registrationv1.ValidatingWebhookConfiguration, *registrationv1.ValidatingWebhookConfigurationList]{
			blank: &registrationv1.ValidatingWebhookConfiguration{},
		}}
		for _, s := range c.steps {
			m.recordState(t.Context(), s.found, s.err)
		}
		if m.restorations != c.want {
			t.Errorf("%s: counted %d, want %d", name, m.restorations, c.want)
		}
	}
}
