package merge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func parse(tb testing.TB, text string) value.Value {
	tb.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return value.MustParse(string(data))
}

func pod(tb testing.TB, spec string) value.Value {
	tb.Helper()
	return parse(tb, "{apiVersion: v1, kind: Pod, spec: {"+spec+"}}")
}

func specPatch(tb testing.TB, spec string) *Patch {
	tb.Helper()
	return Compile(parse(tb, "{spec: {"+spec+"}}"))
}

// check applies a patch twice, and wants the same result both times.
func check(t *testing.T, p *Patch, object, want value.Value) {
	t.Helper()
	for _, pass := range []string{"first", "second"} {
		before := object.String()
		got, err := p.Apply(object)
		if err != nil || !value.Equal(got, want) {
			t.Fatalf("%s pass:\n got %s, %v\nwant %s", pass, got, err, want)
		}
		if object.String() != before {
			t.Fatalf("%s pass changed its input", pass)
		}
		object = got
	}
}

func TestApplyToPodSpec(t *testing.T) {
	const (
		unchanged = "unchanged"
		abc       = `containers: [{name: a, image: "x:1"}, {name: b, image: "z:1"}, {name: c, image: "x:2"}]`
	)
	for name, tc := range map[string]struct{ spec, patch, want string }{
		"maps merge, parents are made":    {`a: {b: 1}`, `a: {c: 2}, d: {e: {f: 3}}`, `a: {b: 1, c: 2}, d: {e: {f: 3}}`},
		"a string stays a string":         {`a: "5", b: 5, c: x`, `a: 3, b: "3", c: true`, `a: "3", b: "3", c: "true"`},
		"null removes":                    {`a: 1, b: null, c: 1`, `a: null, b: null, d: {e: null}`, `c: 1, d: {}`},
		"empty maps are dropped":          {`l: [1]`, `a: {b: {}}, c: {d: {}, e: 1}`, `l: [1], c: {e: 1}`},
		"but not in a list":               {`l: [1]`, `l: [{}], volumes: [{name: t, emptyDir: {}}]`, `l: [{}], volumes: [{name: t, emptyDir: {}}]`},
		"an existing element gains none":  {`volumes: [{name: t, hostPath: {path: /}}]`, `volumes: [{name: t, emptyDir: {}, a: {b: {}}}]`, `volumes: [{name: t, hostPath: {path: /}}]`},
		"nor in a list that is a default": {`a: 1`, `+(ingress): [{from: [{podSelector: {}}], ports: [80]}]`, `a: 1, ingress: [{from: [{podSelector: {}}], ports: [80]}]`},
		"unkeyed lists are replaced":      {`tolerations: [{key: a}], l: [1]`, `tolerations: [{key: b}], l: []`, `tolerations: [{key: b}], l: []`},
		"[] leaves a keyed list":          {abc, `containers: [], volumes: []`, unchanged},
		"patch entries come first":        {`volumes: [{name: a}, {name: b, x: 1}]`, `volumes: [{name: new}, {name: b, z: 2}]`, `volumes: [{name: new}, {name: b, x: 1, z: 2}, {name: a}]`},
		"the last duplicate is patched":   {`volumes: [{name: a, x: 1}, {name: b}, {name: a, x: 2}, {name: b}]`, `volumes: [{name: a, z: 1}]`, `volumes: [{name: a, x: 2, z: 1}, {name: b}, {name: b}]`},
		"two-part keys": {
			`containers: [{name: a, ports: [{containerPort: 53, protocol: TCP}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53, name: dns}, {containerPort: 53, protocol: UDP}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53, protocol: TCP, name: dns}, {containerPort: 53, protocol: UDP}]}]`,
		},
		"a port without a protocol is not the UDP one": {
			`containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]`,
		},
		"an element without a protocol is the TCP one": {
			`containers: [{name: a, ports: [{containerPort: 53}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53, protocol: TCP, name: dns}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53, protocol: TCP, name: dns}]}]`,
		},
		"half a key without a default stands for each element": {
			`topologySpreadConstraints: [{topologyKey: a, whenUnsatisfiable: p}, {topologyKey: a, whenUnsatisfiable: q}, {topologyKey: b, whenUnsatisfiable: p}]`,
			`topologySpreadConstraints: [{topologyKey: a, maxSkew: 2}]`,
			`topologySpreadConstraints: [{topologyKey: a, whenUnsatisfiable: p, maxSkew: 2}, {topologyKey: a, whenUnsatisfiable: q, maxSkew: 2}, {topologyKey: b, whenUnsatisfiable: p}]`,
		},

		"delete a map":            {`a: {b: 1}, c: 1`, `a: {$patch: delete}`, `c: 1`},
		"replace a map":           {`a: {b: 1}`, `a: {$patch: replace, c: 1}`, `a: {c: 1}`},
		"delete entries":          {abc, `containers: [{(image): "x*", $patch: delete}, {name: none, $patch: delete}]`, `containers: [{name: b, image: "z:1"}]`},
		"replace leaves an entry": {abc, `containers: [{name: a, image: w, $patch: replace}]`, unchanged},
		"replace a list":          {abc, `containers: [{$patch: replace}, {name: a}]`, `containers: [{name: a}]`},
		"delete a list":           {abc, `containers: [{$patch: delete}]`, ``},
		"other marks are literal": {``, `l: [{$patch: delete}], =(a): 1`, `l: [{$patch: delete}], =(a): 1`},

		"defaults":                         {`a: null, b: {}`, `+(a): 1, +(b): {c: 1}, +(d): {+(e): 1}`, `a: null, b: {}, d: {e: 1}`},
		"conditions compare text":          {`a: "false", b: 5`, `(a): false, (b): ">4", c: 1`, `a: "false", b: 5, c: 1`},
		"a mismatch cancels everything":    {`a: {b: 1}`, `a: {(b): 2}, c: 1`, unchanged},
		"an absent key is a mismatch":      {``, `<(a): "*", c: 1`, unchanged},
		"conditions are not written":       {`a: {b: db1}`, `(a): {b: "db*"}, c: 1`, `a: {b: db1}, c: 1`},
		"a list condition wants all":       {abc, `(containers): [{image: "x*"}], c: 1`, unchanged},
		"or, anchored, at least one":       {abc, `(containers): [{(image): "x*"}], c: 1`, abc + `, c: 1`},
		"defaults inside a condition":      {`volumes: [{name: a, emptyDir: {}}, {name: b}]`, `volumes: [{(emptyDir): {+(medium): Memory}}]`, `volumes: [{name: a, emptyDir: {medium: Memory}}, {name: b}]`},
		"matched elements move up":         {abc, `containers: [{(image): "x*", tty: true}]`, `containers: [{name: a, image: "x:1", tty: true}, {name: c, image: "x:2", tty: true}, {name: b, image: "z:1"}]`},
		"no match spares the rest":         {abc, `containers: [{(name): d, tty: true}], volumes: [{(name): "*", x: 1}], c: 1`, abc + `, c: 1`},
		"conditions alone move nothing":    {abc, `containers: [{(name): c}]`, unchanged},
		"nor do defaults that are there":   {abc, `containers: [{(name): c, +(image): w}]`, unchanged},
		"each element has its own default": {`volumes: [{name: a, x: 1}, {name: b}]`, `volumes: [{(name): "*", +(x): 2}]`, `volumes: [{name: a, x: 1}, {name: b, x: 2}]`},
		"a plain name selects too":         {`volumes: [{name: a}, {name: b}]`, `volumes: [{name: b, +(x): 2}]`, `volumes: [{name: b, x: 2}, {name: a}]`},
		"nameless elements are left":       {`tolerations: [{key: a}]`, `tolerations: [{(key): a, value: b}]`, unchanged},
		"unkeyed elements stay in place":   {`l: [{name: b}, {name: a, x: 1}, 3]`, `l: [{(name): a, z: 2}]`, `l: [{name: b}, {name: a, x: 1, z: 2}, 3]`},
		"unkeyed namesakes are told apart": {`l: [{name: a, x: 1}, {name: a, x: 2}]`, `l: [{(x): 2, z: 2}]`, `l: [{name: a, x: 1}, {name: a, x: 2, z: 2}]`},
		"an unkeyed element is deleted":    {`l: [{name: a}, {name: b}]`, `l: [{(name): a, $patch: delete}]`, `l: [{name: b}]`},
		"unkeyed, with a plain entry":      {`l: [{name: a}, {name: b}]`, `l: [{name: c}, {(name): a, z: 2}]`, `l: [{name: a, z: 2}, {name: b}, {name: c}]`},
		"a global template is a test":      {abc, `containers: [{<(image): "z*", tty: true}], c: 1`, abc + `, c: 1`},
		"that some element must pass":      {abc, `containers: [{<(image): "w*"}], c: 1`, unchanged},
		"and an empty list does not":       {`volumes: []`, `volumes: [{<(name): "*"}], c: 1`, unchanged},
		"templates nest": {
			`containers: [{name: a, env: [{name: A}, {name: B}]}, {name: b, env: [{name: C}]}]`,
			`containers: [{(name): "*", env: [{(name): B, value: v}]}]`,
			`containers: [{name: a, env: [{name: B, value: v}, {name: A}]}, {name: b, env: [{name: C}]}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.want == unchanged {
				tc.want = tc.spec
			}
			check(t, specPatch(t, tc.patch), pod(t, tc.spec), pod(t, tc.want))
		})
	}
}

func TestMergeKeysDependOnTheType(t *testing.T) {
	for _, tc := range []struct{ apiVersion, kind, list, want string }{
		{"v1", "ConfigMap", `metadata: {finalizers: %s}`, "[b, a]"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", `metadata: {finalizers: %s}`, "[b, a]"},
		{"batch/v1", "CronJob", `spec: {jobTemplate: {spec: {template: {spec: {volumes: %s}}}}}`, "[{name: b}, {name: a}]"},
		{"apps/v1", "Deployment", `spec: {template: {spec: {containers: %s}}}`, "[{name: b}, {name: a}]"},
		{"example.test/v1", "Deployment", `spec: {template: {spec: {containers: %s}}}`, "[{name: b}]"},
		{"v1", "ServiceAccount", `secrets: %s`, "[{name: b}, {name: a}]"},
		{"v1", "ServiceAccount", `imagePullSecrets: %s`, "[{name: b}]"},
	} {
		t.Run(tc.apiVersion+" "+tc.kind, func(t *testing.T) {
			object := func(list string) value.Value {
				return parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, "+tc.list+"}", tc.apiVersion, tc.kind, list))
			}
			old, patch := "[a]", "[b]"
			if strings.Contains(tc.want, "name") {
				old, patch = "[{name: a}]", "[{name: b}]"
			}
			check(t, Compile(object(patch)), object(old), object(tc.want))
		})
	}
}

func TestErrors(t *testing.T) {
	object := pod(t, `containers: [{name: a, args: [x]}]`)
	for patch, want := range map[string]string{
		`{spec: {containers: [{name: a, args: x}]}}`: "cannot merge a string into an array at path /spec/containers/a/args/",
		`{kind: {a: 1}}`:                     "cannot merge an object into a string at path /kind/",
		`{spec: {containers: [{image: x}]}}`: `a list entry lacks the merge key "name" at path /spec/containers/`,
		`{metadata: {finalizers: [{a: 1}]}}`: "a list entry is not a string at path /metadata/finalizers/",
		`{spec: {$patch: drop}}`:             `$patch is "drop", but must be merge, replace or delete at path /spec/`,
		`{$patch: delete}`:                   "a patch cannot delete the whole object",
		`text`:                               "the patch must be an object, not a string",
	} {
		got, err := Compile(parse(t, patch)).Apply(object)
		if err == nil || err.Error() != want || !value.Equal(got, object) {
			t.Errorf("%s: got %s, %v, want the object and %s", patch, got, err, want)
		}
	}
}

func TestUnchangedSubtreesAreShared(t *testing.T) {
	object := pod(t, `containers: [{name: a}], volumes: [{name: v}]`)
	got, err := specPatch(t, `containers: [{name: a}], a: 1`).Apply(object)
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range []string{"containers", "volumes"} {
		if &got.At("spec", list).Items()[0] != &object.At("spec", list).Items()[0] {
			t.Errorf("%s was copied", list)
		}
	}
}

// The patches never change what their own conditions read: one that does may
// rightly do more the second time.
func TestApplyingTwiceChangesNothingMore(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	list := func(entry func(name string) string) string {
		var entries []string
		for _, i := range r.Perm(4)[:r.IntN(5)] {
			entries = append(entries, entry(string(rune('a'+i))))
		}
		return "[" + strings.Join(entries, ", ") + "]"
	}
	variable := func(name string) string { return "{name: " + name + pick("", ", value: v", ", value: w") + "}" }
	container := func(name string) string {
		return "{name: " + name + pick("", ", tty: false") + pick("", ", args: [a]") + pick("", ", env: "+list(variable)) + "}"
	}
	plain := func(name string) string {
		return pick(container(name), container(name), "{name: "+name+", $patch: delete}", "{name: "+name+", args: null}")
	}
	template := func(name string) string {
		return "{(name): " + pick(name, `"*"`, `"!a"`) + ", " +
			pick("+(tty): true", "image: "+name, "args: [b]", "a: {+(b): 1, c: {}}", `env: [{(name): "!b", +(value): d}]`) + "}"
	}

	changed := 0
	const rounds = 500
	for range rounds {
		object := pod(t, "containers: "+list(container)+pick("", ", a: {b: x}"))
		text := "containers: " + list([]func(string) string{plain, template}[r.IntN(2)]) +
			pick("", ", a: {b: 1}", ", +(a): {c: 1}", ", a: null", ", a: {$patch: replace, c: 1}")
		p := specPatch(t, text)
		once, err := p.Apply(object)
		if err != nil {
			t.Fatalf("%s on %s: %v", text, object, err)
		}
		if twice, err := p.Apply(once); err != nil || !value.Equal(once, twice) {
			t.Fatalf("%s on %s:\n once %s\ntwice %s, %v", text, object, once, twice, err)
		}
		if !value.Equal(object, once) {
			changed++
		}
	}
	if changed < rounds/2 {
		t.Errorf("only %d of %d patches changed anything", changed, rounds)
	}
}

const benchmarkPatch = `{metadata: {labels: {+(team): none}}, spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}`

func BenchmarkCompile(b *testing.B) {
	v := parse(b, benchmarkPatch)
	b.ReportAllocs()
	for b.Loop() {
		Compile(v)
	}
}

func BenchmarkApply(b *testing.B) {
	p := Compile(parse(b, benchmarkPatch))
	for _, n := range []int{2, 200, 2000} {
		var containers strings.Builder
		for i := range n {
			fmt.Fprintf(&containers, `{name: c%d, image: "app:latest"},`, i)
		}
		object := pod(b, "containers: ["+containers.String()+"]")
		b.Run(fmt.Sprintf("containers=%d", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Apply(object); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
