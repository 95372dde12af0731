package condition

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// decide evaluates a condition with constant and with computed operands, which must agree.
func decide(t *testing.T, key value.Value, operator string, val value.Value) bool {
	t.Helper()
	s := scope.New(t.Context(), 1<<20)
	s.Bind("k", key, scope.FromRequest)
	s.Bind("v", val, scope.FromRequest)
	var outcomes [2]bool
	for i, sides := range [2][2]any{{key, val}, {`"{{ k }}"`, `"{{ v }}"`}} {
		b, faults := Compile(value.MustParse(fmt.Sprintf(`[{"key": %s, "operator": %q, "value": %s}]`, sides[0], operator, sides[1])), nil, Options{Lenient: true})
		if faults != nil {
			t.Fatal(faults)
		}
		var err error
		if outcomes[i], _, err = b.Eval(s); err != nil {
			t.Fatal(err)
		}
	}
	if outcomes[0] != outcomes[1] {
		t.Errorf("%s %s %s is %t with constants, but not with variables", key, operator, val, outcomes[0])
	}
	return outcomes[0]
}

func TestOperators(t *testing.T) {
	for _, tc := range []struct {
		key, operator, value string
		want                 bool
	}{
		{`true`, "Equals", `true`, true},
		{`true`, "Equals", `"true"`, true},
		{`true`, "Equals", `"false"`, false},
		{`true`, "Equals", `"*"`, false},
		{`"true"`, "Equals", `true`, true},
		{`""`, "Equals", `false`, false},
		{`true`, "NotEquals", `"true"`, false},
		{`1`, "Equal", `"1.0"`, true},
		{`"1"`, "Equals", `1`, true},
		{`"10"`, "Equals", `1`, false},
		{`9007199254740993`, "Equals", `"9007199254740992"`, false},
		{`"1.10"`, "Equals", `"1.1"`, true},
		{`"1024Mi"`, "Equals", `"1Gi"`, true},
		{`"2m"`, "Equals", `120`, true},
		{`120`, "Equals", `"2m"`, false},
		{`"0"`, "Equals", `0`, true},
		{`"m"`, "Equals", `"k"`, false},
		{`"7"`, "Equals", `"?*"`, true},
		{`"web-*"`, "Equals", `"web-1"`, false},
		{`[1, {"a": "b"}]`, "Equals", `[1, {"a": "b"}]`, true},
		{`["a"]`, "NotEqual", `["*"]`, true},
		{`"a"`, "NotEquals", `null`, true},

		{`"1h"`, "GreaterThan", `"59m"`, true},
		{`"500m"`, "GreaterThan", `1`, true},
		{`"500m"`, "LessThan", `"1"`, true},
		{`"1Gi"`, "GreaterThan", `5`, true},
		{`"1Gi"`, "LessThanOrEquals", `5`, false},
		{`1.5`, "GreaterThan", `1.25`, true},
		{`"10"`, "GreaterThanOrEquals", `10`, true},
		{`"1.10.0"`, "GreaterThan", `"1.9.0"`, true},
		{`"v1.10.0"`, "GreaterThan", `"v1.9.0"`, false},
		{`"1e999999999"`, "GreaterThan", `"1Ki"`, false},
		{`1e30`, "GreaterThan", `"1h"`, true},
		{`"1h"`, "DurationGreaterThan", `"0"`, true},
		{`60`, "DurationGreaterThanOrEquals", `"1m"`, true},
		{`59`, "DurationLessThan", `60`, true},
		{`"5"`, "DurationLessThanOrEquals", `60`, false},

		{`80`, "AnyIn", `["80"]`, true},
		{`"true"`, "AllIn", `[true]`, true},
		{`1000000`, "AnyIn", `["1000000"]`, true},
		{`["a", "b"]`, "AnyIn", `["b"]`, true},
		{`["a", "b"]`, "AllIn", `["b"]`, false},
		{`["a", "b"]`, "AnyNotIn", `["b"]`, true},
		{`["a", "b"]`, "AllNotIn", `["b"]`, false},
		{`[]`, "AllIn", `["a"]`, true},
		{`[]`, "AnyNotIn", `["a"]`, false},
		{`"web-1"`, "AnyIn", `["web-*"]`, true},
		{`"*"`, "AnyIn", `["a"]`, true},
		{`"*"`, "AnyIn", `[]`, false},
		{`5`, "AnyIn", `["1-10"]`, false},
		{`[1, "10"]`, "AllIn", `"1-10"`, true},
		{`"2Gi"`, "AnyNotIn", `"64Mi-1Gi"`, true},
		{`"ab"`, "AnyIn", `"[\"a*\"]"`, false},
		{`["ab"]`, "AnyIn", `"[\"a*\"]"`, true},
		{`"a*"`, "AnyIn", `"ab"`, false},
		{`["a*"]`, "AnyIn", `"ab"`, true},
		{`"6"`, "AnyNotIn", `"5"`, true},
		{`[false, true]`, "AnyIn", `true`, true},
		{`"a"`, "AllNotIn", `null`, false},
		{`"a"`, "AnyNotIn", `{}`, false},
		{`{}`, "AnyNotIn", `["a"]`, false},

		{`"ab"`, "In", `["a*"]`, true},
		{`["ab"]`, "In", `["a*"]`, false},
		{`["a", "b"]`, "In", `["b", "a", "c"]`, true},
		{`["a", "d"]`, "NotIn", `["a"]`, true},
		{`[22]`, "NotIn", `[80, 443]`, true},
		{`[80]`, "NotIn", `[80, 443]`, false},
		{`[80]`, "In", `[80, 443]`, true},
		{`[80, 22]`, "In", `[80, 443]`, false},
		{`"ab"`, "In", `"a*"`, true},
		{`"b"`, "NotIn", `"a*"`, true},
		{`"ab"`, "NotIn", `"a*"`, false},
		{`["ab", "b"]`, "NotIn", `"a*"`, true},
		{`["ab", "ac"]`, "In", `"a*"`, true},
		{`[]`, "In", `"a*"`, false},
		{`"b"`, "NotIn", `null`, false},
		{`"b"`, "NotIn", `"[\"a\"]"`, true},
		{`5`, "In", `"1-10"`, true},
	} {
		if got := decide(t, value.MustParse(tc.key), tc.operator, value.MustParse(tc.value)); got != tc.want {
			t.Errorf("%s %s %s is %t", tc.key, tc.operator, tc.value, got)
		}
	}
}

func TestNullKeyIsAlwaysFalse(t *testing.T) {
	for name := range operators {
		for _, val := range []string{`null`, `"a"`, `["a"]`, `1`} {
			if decide(t, value.Value{}, name, value.MustParse(val)) {
				t.Errorf("null %s %s is true", name, val)
			}
		}
	}
}

func TestMembershipLaws(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := value.MustParse(`["a", "b", "ab", "ba", "a*", "?b", "", "1", 1, true]`).Items()
	list := func(longest int) value.Value {
		items := make([]value.Value, random.IntN(longest+1))
		for i := range items {
			items[i] = pool[random.IntN(len(pool))]
		}
		return value.Array(items...)
	}
	for i := range 400 {
		key, val := list([]int{3, 2 * indexFrom}[i%2]), list(4)
		overlap := decide(t, key, "AnyIn", val)
		if overlap != decide(t, val, "AnyIn", key) || overlap == decide(t, key, "AllNotIn", val) {
			t.Errorf("%s AnyIn %s is not symmetric, or not the opposite of AllNotIn", key, val)
		}
		if decide(t, key, "AllIn", val) == decide(t, key, "AnyNotIn", val) {
			t.Errorf("AllIn and AnyNotIn agree on %s and %s", key, val)
		}
	}
}

func TestAQuantityIsOrderedBesideANumber(t *testing.T) {
	if !decide(t, value.String("2Gi"), "GreaterThan", value.Int(1<<30)) || !decide(t, value.Int(1000), "LessThan", value.String("1Ki")) {
		t.Error("a quantity and a number have no order")
	}
}

func TestARequestersWildcardIsNotWithinAList(t *testing.T) {
	s := scope.New(t.Context(), 1<<20)
	s.Bind("request", value.MustParse(`{"verbs": ["*"], "host": "*.example.com", "team": "shop"}`), scope.FromRequest)
	s.Bind("allowed", value.String("g*"), scope.FromRequest)
	for condition, want := range map[string]bool{
		`key: "{{ request.verbs }}", operator: AnyNotIn, value: [get, list]`:       true,
		`key: "{{ request.verbs }}", operator: AllIn, value: [get, list]`:          false,
		`key: "{{ request.verbs }}", operator: AnyIn, value: [escalate]`:           true,
		`key: "{{ request.verbs }}", operator: AllNotIn, value: [escalate]`:        false,
		`key: "{{ request.host }}", operator: AnyNotIn, value: [shop.example.com]`: true,
		`key: "{{ request.host }}", operator: NotIn, value: [shop.example.com]`:    true,
		`key: "{{ request.host }}", operator: AllIn, value: ["*.com"]`:             true,
		`key: "{{ request.team }}-*", operator: AllIn, value: [shop-a]`:            true,
		`key: "{{ allowed }}", operator: AllIn, value: [get]`:                      true,
	} {
		if got, _, err := compile(t, "[{"+condition+"}]").Eval(s); err != nil || got != want {
			t.Errorf("%s: got %t, %v", condition, got, err)
		}
	}
}
