package condition

import (
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/scope"
)

func TestQuantityFieldsBesideNumbers(t *testing.T) {
	for text, want := range map[string]bool{
		`key: "{{ c.resources.limits.cpu }}", operator: LessThan, value: 1`:            true,
		`key: "{{ c.resources.limits.cpu }}", operator: GreaterThan, value: 2`:         false,
		`key: "{{ c.resources.limits.cpu }}", operator: Equals, value: 0.1`:            true,
		`key: "{{ c.resources.limits.cpu }}", operator: NotEquals, value: 6000`:        true,
		`key: "{{ c.resources.limits.cpu }}", operator: Equals, value: "*m"`:           true,
		`key: "{{ c.resources.limits.memory || '5m' }}", operator: LessThan, value: 1`: true,
		`key: 1, operator: GreaterThan, value: "{{ c.resources.limits.cpu }}"`:         true,
		`key: "{{ c.timeout }}", operator: GreaterThan, value: 60`:                     true,
	} {
		s := newScope(t)
		s.Bind("c", parse(t, `{timeout: 30m, resources: {limits: {cpu: 100m}}}`), scope.FromRequest)
		if got, _, err := compile(t, "[{"+text+"}]").Eval(s); got != want || err != nil {
			t.Errorf("%s: got %t, %v; want %t", text, got, err, want)
		}
	}
}
