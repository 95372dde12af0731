package anchor

import "testing"

func TestParse(t *testing.T) {
	for _, tc := range []struct {
		key  string
		kind Kind
		name string
	}{
		{"(a)", Condition, "a"},
		{"<(a)", Global, "a"},
		{"=(a/b)", Equality, "a/b"},
		{"X(a)", Negation, "a"},
		{"^(a)", Existence, "a"},
		{" +(f(x)) ", Add, "f(x)"},
		{"a", None, "a"},
		{"()", None, "()"},
		{"x(a)", None, "x(a)"},
		{"(a", None, "(a"},
		{"a)", None, "a)"},
	} {
		if kind, name := Parse(tc.key); kind != tc.kind || name != tc.name {
			t.Errorf("Parse(%q) = %d, %q, want %d, %q", tc.key, kind, name, tc.kind, tc.name)
		}
	}
}
