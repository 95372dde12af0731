package jsonpatch_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	library "github.com/evanphx/json-patch/v5"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func TestApply(t *testing.T) {
	const doc = `{"l":[1,2],"n":null,"s":"x"}`
	for _, c := range []struct{ patch, want string }{
		{`[]`, doc},
		{`[{op: add, path: /a/b/-, value: 1}]`, `{"a":{"b":[1]},"l":[1,2],"n":null,"s":"x"}`},
		{`[{op: add, path: /n/2, value: 1}]`, `{"l":[1,2],"n":[null,null,1],"s":"x"}`},
		{`[{op: add, path: /n/a~1b/c~01, value: null}]`, `{"l":[1,2],"n":{"a/b":{"c~1":null}},"s":"x"}`},
		{`[{op: add, path: /l/-1, value: 3}, {op: add, path: /l/3/k, value: 4}]`, `{"l":[1,2,3,{"k":4}],"n":null,"s":"x"}`},
		{`[{op: remove, path: /l/-1}]`, `{"l":[1],"n":null,"s":"x"}`},
		{`[{op: remove, path: /l/2}, {op: remove, path: /a}, {op: remove, path: /a/b}]`, doc},
		{`[{op: test, path: /a, value: null}]`, doc},
		{`[{op: move, from: /s, path: /l/0}, {op: copy, from: /l, path: /n}]`, `{"l":["x",1,2],"n":["x",1,2]}`},

		{`[{op: add, path: /l/3, value: 1}]`, "add operation does not apply: /l/3: invalid index referenced"},
		{`[{op: add, path: /s/a, value: 1}]`, "add operation does not apply: doc is missing path: /s/a: missing value"},
		{`[{op: add, path: /a/999999999, value: 1}]`, "add operation does not apply: /a/999999999: an index in a new list is limited to 1024"},
		{`[{op: replace, path: /a, value: 1}]`, "replace operation does not apply: doc is missing key: /a: missing value"},
		{`[{op: replace, path: /a/b, value: 1}]`, "replace operation does not apply: doc is missing path: /a/b: missing value"},
		{`[{op: move, from: /a, path: /b}]`, "move operation does not apply: doc is missing key: /a: missing value"},
		{`[{op: copy, from: /s, path: /a/b}]`, "copy operation does not apply: doc is missing path: /a/b: missing value"},
		{`[{op: test, path: /s, value: z}]`, "testing value /s failed: test failed"},
		{strings.Repeat("- {op: copy, from: /l, path: /l/-}\n", 60), "copy operation does not apply: /l/-: the rule computes more than the limit of 1048576 bytes"},
		{`[{op: add, path: ` + strings.Repeat("/a", 512) + `, value: 1}, {op: copy, from: /a, path: /l/0}]`, "copy operation does not apply: /l/0: the result would be nested more than 512 deep"},
	} {
		if got := run(t, c.patch, `{}`, doc); got != c.want {
			t.Errorf("%.100s\n got %s\nwant %s", c.patch, got, c.want)
		}
	}
}

// Whatever the library can apply, tolerating nothing but removals, gives the
// same document here. Whatever it refuses is refused, unless it is an add.
func TestApplyAgreesWithLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	path := func() (p string) {
		for range 1 + random.IntN(3) {
			p += "/" + pick("a", "a", "b", "c~1d", "0", "1", "2", "-1")
		}
		return p
	}
	options := library.NewApplyOptions()
	options.AllowMissingPathOnRemove = true
	doc, applied := value.MustParse(`{"a":[{"a":1,"b":[2]},[3,4]],"b":{"a":["x"],"c/d":{"0":true}}}`), 0
	for range 5000 {
		op := pick("add", "remove", "replace", "move", "copy", "test")
		text := fmt.Sprintf(`[{"op":%q,"path":%q,"from":%q,"value":%s}]`, op, path(), path(), pick(`1`, `[2]`, `{"a":"x"}`))
		ours, err := jsonpatch.Decode(value.MustParse(text))
		if err != nil {
			t.Fatal(err)
		}
		theirs, err := library.DecodePatch([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		changing := draft.New(doc)
		err = ours.Apply(scope.New(t.Context(), 1<<20), changing)
		got := changing.Value()
		want, refusal := theirs.ApplyWithOptions(doc.AppendJSON(nil), options)
		switch {
		case refusal != nil && err == nil && op != "add":
			t.Fatalf("%s gave %s, but the library says %v", text, got, refusal)
		case refusal == nil && (err != nil || !value.Equal(got, value.MustParse(string(want)))):
			t.Fatalf("%s gave %s, %v, want %s", text, got, err, want)
		case refusal == nil:
			applied++
		}
	}
	if applied < 500 {
		t.Errorf("only %d patches applied", applied)
	}
}

// BenchmarkApply compares Apply with the library, on a parsed Pod of 20 containers.
func BenchmarkApply(b *testing.B) {
	const text = `[{"op":"add","path":"/spec/containers/7/env/-","value":{"name":"B","value":"2"}}]`
	container := `{"name":"app","image":"example.com/app:1","env":[{"name":"A","value":"1"}]}`
	doc := value.MustParse(`{"spec":{"containers":[` + strings.Repeat(container+",", 19) + container + `]}}`)
	b.Run("sluice", func(b *testing.B) {
		patch, _ := jsonpatch.Decode(value.MustParse(text))
		s := scope.New(b.Context(), 1<<20)
		for b.Loop() {
			s.Refund()
			if err := patch.Apply(s, draft.New(doc)); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		patch, _ := library.DecodePatch([]byte(text))
		for b.Loop() {
			patched, err := patch.Apply(doc.AppendJSON(nil))
			if err != nil {
				b.Fatal(err)
			}
			value.MustParse(string(patched))
		}
	})
}
