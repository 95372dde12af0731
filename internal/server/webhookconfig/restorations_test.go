package webhookconfig

import (
	"errors"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

func TestRestorationsAreCounted(t *testing.T) {
	type step struct {
		found outcome
		err   error
	}
	first, second, third, anew := edition{"a", 1}, edition{"a", 2}, edition{"a", 3}, edition{"b", 1}
	kept := func(e edition) step { return step{found: outcome{read: true, edition: e}} }
	wrote := func(from, to edition) step {
		return step{found: outcome{read: true, wrote: true, replaced: from, edition: to}}
	}
	for name, c := range map[string]struct {
		steps []step
		want  int
	}{
		"the first registration":   {[]step{wrote(edition{}, first)}, 0},
		"a new leader":             {[]step{kept(first), kept(first)}, 0},
		"a write for a new policy": {[]step{kept(first), wrote(first, second), kept(second)}, 0},
		"deleted":                  {[]step{kept(first), wrote(edition{}, anew), kept(anew)}, 1},
		"edited":                   {[]step{kept(first), wrote(second, third)}, 1},
		"edited and put back":      {[]step{kept(first), kept(third)}, 1},
		"switched off and on":      {[]step{{found: outcome{read: true, suspended: true, edition: first}}, wrote(first, second)}, 1},
		"missing for a while":      {[]step{{outcome{read: true}, errors.New("refused")}, wrote(edition{}, first)}, 1},
	} {
		m := &maintained{configuration: typedConfiguration[*registrationv1.ValidatingWebhookConfiguration, *registrationv1.ValidatingWebhookConfigurationList]{
			blank: &registrationv1.ValidatingWebhookConfiguration{},
		}}
		for _, s := range c.steps {
			m.noteState(t.Context(), s.found, s.err)
		}
		if m.restorations != c.want {
			t.Errorf("%s: counted %d, want %d", name, m.restorations, c.want)
		}
	}
}
