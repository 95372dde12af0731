package output

import "testing"

func TestDiff(t *testing.T) {
	from := map[string]any{"kind": "Pod", "replicas": int64(1)}
	for name, test := range map[string]struct {
		to   map[string]any
		want string
	}{
		"a whole float equals an integer": {map[string]any{"replicas": 1.0, "kind": "Pod"}, ""},
		"a string differs from a number": {
			map[string]any{"kind": "Pod", "replicas": "1"},
			"--- old\n+++ new\n@@ -1,2 +1,2 @@\n kind: Pod\n-replicas: 1\n+replicas: \"1\"\n",
		},
	} {
		if got, err := Diff("old", from, "new", test.to); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}
