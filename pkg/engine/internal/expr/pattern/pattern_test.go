package pattern

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func parse(tb testing.TB, text string) value.Value {
	tb.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return value.MustParse(string(data))
}

func TestMatch(t *testing.T) {
	for name, tc := range map[string]struct {
		pattern, resource string
		want              Outcome
		path              string
	}{
		"extra keys are ignored":              {`{a: 1}`, `{a: 1, b: 2}`, Holds, ""},
		"a map needs a map":                   {`{a: {=(b): 1}}`, `{}`, Fails, "/a/"},
		"a list needs a list":                 {`{a: [1]}`, `{a: 1}`, Fails, "/a/"},
		"an empty list pattern fails":         {`{a: []}`, `{a: []}`, Fails, "/a/"},
		"an empty list holds":                 {`{a: [{b: 1}], c: [1], d: 1}`, `{a: [], c: [], d: []}`, Holds, ""},
		"a further condition is checked":      {`{a: [{(k): p, b: 1}, {(k): q, b: 2}]}`, `{a: [{k: p, b: 1}, {k: q, b: 1}]}`, Fails, "/a/1/b/"},
		"a further condition holds alone":     {`{a: [{(k): p, b: 1}, {(k): q, b: 2}]}`, `{a: [{k: q, b: 2}]}`, Holds, ""},
		"a further plain entry is unused":     {`{a: [{b: 1}, {b: 2}]}`, `{a: [{b: 1}, {b: 2}]}`, Fails, "/a/1/b/"},
		"a scalar entry covers all":           {`{a: ["x*", z]}`, `{a: [x1, z]}`, Fails, "/a/"},
		"a scalar covers every element":       {`{a: "x*"}`, `{a: [x1, x2]}`, Holds, ""},
		"lists of lists go by position":       {`[[1], [2]]`, `[[1], [3], [4]]`, Fails, "/1/"},
		"a short list is an error":            {`[[1], [2]]`, `[[1]]`, Error, ""},
		"a star takes a map":                  {`{a: "*"}`, `{a: {}}`, Holds, ""},
		"a star fails at the parent":          {`{a: {b: "*"}}`, `{a: {b: null}}`, Fails, "/a/"},
		"unless it only forbids keys":         {`{a: [{X(b): ""}, {X(c): ""}]}`, `{a: [{d: 1}, {c: 1}]}`, Fails, "/a/1/c/"},
		"or excludes text, as the first does": {`{a: ["!b", "!c"]}`, `{a: [d, c]}`, Fails, "/a/"},
		"which other text passes":             {`{a: ["!b", "!c"]}`, `{a: [d, e]}`, Holds, ""},
		"an anchored star is a glob":          {`{=(a): "*"}`, `{a: {}}`, Fails, "/a/"},
		"absent =, X, ^ and < hold":           {`{=(a): 1, X(b): 1, ^(c): [{d: 1}], <(e): 1}`, `{}`, Holds, ""},
		"= compares a null":                   {`{=(a): 1}`, `{a: null}`, Fails, "/a/"},
		"X forbids a null":                    {`{X(a): 1}`, `{a: null}`, Fails, "/a/"},
		"^ finds each entry":                  {`{^(a): [{b: 1}, {b: 2}]}`, `{a: [{b: 2}, {b: 3}, {b: 1}]}`, Holds, ""},
		"^ misses one entry":                  {`{^(a): [{b: 1}, {b: 2}]}`, `{a: [{b: 1}]}`, Fails, "/a/"},
		"^ does not count a skip":             {`{^(a): [{(b): 1}]}`, `{a: [{b: 2}]}`, Fails, "/a/"},
		"a condition outranks siblings":       {`{(z): 1, =(a): 1, b: 1}`, `{a: 2, z: 2}`, NotApplicable, ""},
		"a met condition checks them":         {`{(z): 1, b: 1}`, `{z: 1}`, Fails, "/b/"},
		"a condition removes an element":      {`[{(a): 1, b: 1}]`, `[{a: 2}, {a: 1, b: 1}]`, Holds, ""},
		"so does a global one":                {`[{<(a): 1, b: 1}]`, `[{a: 2}, {a: 1, b: 2}]`, Fails, "/1/b/"},
		"a skip hides plain siblings":         {`{a: 1, z: [{(b): 1}]}`, `{z: [{b: 2}]}`, NotApplicable, ""},
		"a filter hides no sibling":           {`{a: 1, z: [{(b): 1, c: 1}]}`, `{z: [{b: 2}]}`, Fails, "/a/"},
		"nor does one under =":                {`{=(a): [{(b): 1, c: 1}], z: [{(b): 1, c: 1}]}`, `{a: [{b: 2}], z: [{b: 1}]}`, Fails, "/z/0/c/"},
		"nor one within an element":           {`[{a: 1, z: [{(b): 1, c: 1}]}]`, `[{a: 2, z: [{b: 2}]}]`, Fails, "/0/a/"},
		"nor one whose key is absent":         {`{a: 1, z: {m: [{(b): 1, c: 1}]}}`, `{z: {m: [{}]}}`, Fails, "/a/"},
		"a filter without a pick skips":       {`{a: 1, z: [{(b): 1, c: 1}]}`, `{a: 1, z: [{b: 2}]}`, NotApplicable, ""},
		"a global key makes no filter":        {`{a: 1, z: [{<(b): 1, c: 1}]}`, `{z: [{b: 2}]}`, NotApplicable, ""},
		"nor does any name":                   {`{a: 1, z: [{(b): 1, name: "*"}]}`, `{z: [{b: 2}]}`, NotApplicable, ""},
		"a skip under = stands alone":         {`{=(a): {(b): 1}, c: 1}`, `{a: {b: 2}}`, NotApplicable, ""},
		"but yields to one that held":         {`{=(a): {(b): 1}, =(d): 1, c: 1}`, `{a: {b: 2}}`, Fails, "/c/"},
		"unless it is global":                 {`{=(a): {<(b): 1}, =(d): 1, c: 1}`, `{a: {b: 2}}`, NotApplicable, ""},
		"and has met no list":                 {`{=(a): [{<(b): 1}], =(d): 1, c: 1}`, `{a: [{b: 2}]}`, Fails, "/c/"},
		"= comes before X":                    {`{=(b): 1, X(a): 1}`, `{a: 1, b: 2}`, Fails, "/b/"},
		"anchored subtrees go backwards":      {`{a: 1, b: {=(x): 1}, c: {=(x): 1}}`, `{}`, Fails, "/c/"},
		"plain keys go forwards":              {`{a: 1, b: 1}`, `{}`, Fails, "/a/"},
		"an unfound ^ key is an error":        {`{^(a): [{b: 1}], c: 1}`, `{}`, Error, ""},
		"except beside X":                     {`{^(a): [{b: 1}], X(c): 1}`, `{c: 1}`, Fails, "/c/"},
		"a key found once is no error":        {`[{(a): 1, b: 1}]`, `[{}, {a: 1}]`, Fails, "/1/b/"},
		"label globs check every match":       {`{metadata: {labels: {"x/*": v}}}`, `{metadata: {labels: {x/a: v, x/b: w}}}`, Fails, "/metadata/labels/x/b/"},
		"label globs work in anchors":         {`{t: {=(metadata): {=(annotations): {"X(x*)": ""}}}}`, `{t: {metadata: {annotations: {xy: v}}}}`, Fails, "/t/metadata/annotations/xy/"},
		"and in selectors of labels":          {`{=(nodeSelector): {"X(role/*)": ""}}`, `{nodeSelector: {role/control: ""}}`, Fails, "/nodeSelector/role/control/"},
		"an unmatched glob is absent":         {`{metadata: {labels: {"x*": "?*"}}}`, `{metadata: {labels: {}}}`, Fails, "/metadata/labels/x*/"},
		"other keys are not globs":            {`{labels: {"x*": v}}`, `{labels: {xy: v}}`, Fails, "/labels/x*/"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Compile(parse(t, tc.pattern)).Match(parse(t, tc.resource))
			if got.Outcome != tc.want || got.Path() != tc.path {
				t.Errorf("got %s at %q (%s), want %s at %q", got.Outcome, got.Path(), got.Detail(), tc.want, tc.path)
			}
		})
	}
}

func TestDetail(t *testing.T) {
	for _, tc := range []struct{ pattern, resource, want string }{
		{`{a: 1}`, `{a: 1}`, ""},
		{`{a: "x*"}`, `{a: z}`, "resource value 'z' does not match 'x*' at path /a/"},
		{`{^(a): [{}], b: true}`, `{}`, "resource value '<nil>' does not match 'true' at path /b/"},
		{`{a: {}}`, `{a: 1}`, "expected an object, found number at path /a/"},
		{`{a: "*"}`, `{}`, "key 'a' not found at path /"},
		{`[[1]]`, `[]`, "the list is shorter than its pattern at path /"},
		{`{(a): 1}`, `{}`, "conditional anchor mismatch: conditional anchor key doesn't exist in the resource"},
		{`{<(a): 1}`, `{a: 2}`, "global anchor mismatch: resource value '2' does not match '1' at path /a/"},
		{
			`{=(a): [{(k): 1}], =(b): [{(k): 1}]}`, `{a: [{k: 2}, {k: 3}], b: [{k: 4}]}`,
			"conditional anchor mismatch: resource value '2' does not match '1' at path /a/0/k/; " +
				"conditional anchor mismatch: resource value '3' does not match '1' at path /a/1/k/; " +
				"conditional anchor mismatch: resource value '4' does not match '1' at path /b/0/k/",
		},
	} {
		if got := Compile(parse(t, tc.pattern)).Match(parse(t, tc.resource)).Detail(); got != tc.want {
			t.Errorf("%s on %s:\n got %s\nwant %s", tc.pattern, tc.resource, got, tc.want)
		}
	}
}

func TestCheck(t *testing.T) {
	v := parse(t, `
metadata: {labels: {a: 1, b: ok}, annotations: {c: null}}
spec: {list: [{+(d): 1}], ^(e): [], ^(f): [{g: 1}]}`)
	var got []string
	for _, fault := range Check(v, field.NewPath("pattern")) {
		got = append(got, fault.Field+": "+fault.Detail)
	}
	want := []string{
		"pattern.spec.^(e): an existence anchor needs a non-empty list",
		"pattern.spec.list[0].+(d): unsupported anchor: +() belongs in a mutate patch",
		"pattern.metadata.labels[a]: labels and annotations must be strings",
		"pattern.metadata.annotations[c]: labels and annotations must be strings",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const podPattern = `
metadata: {labels: {"team/*": "?*"}}
spec:
  =(hostNetwork): "false"
  =(volumes): [{X(hostPath): "null"}]
  containers:
  - (name): "!sidecar"
    image: "registry.test/* & !*:latest"
    =(ports): [{=(hostPort): 0, containerPort: "1024-65535"}]
    resources: {limits: {memory: "<=2Gi", cpu: "?*"}}
    securityContext: {runAsUser: ">0", privileged: false}`

func pod(tb testing.TB, containers int, tag string) value.Value {
	container := `{name: app, image: "registry.test/app:` + tag + `", ports: [{containerPort: 8080}],
		resources: {limits: {memory: 512Mi, cpu: 1000}}, securityContext: {runAsUser: 1000, privileged: false}},`
	return parse(tb, `{metadata: {labels: {team/name: a}}, spec: {hostNetwork: false, volumes: [{name: v}],
		containers: [{name: sidecar},`+strings.Repeat(container, containers)+`]}}`)
}

func TestHoldingDoesNotAllocate(t *testing.T) {
	p, resource := Compile(parse(t, podPattern)), pod(t, 3, "1")
	allocs := testing.AllocsPerRun(10, func() {
		if r := p.Match(resource); r.Outcome != Holds {
			t.Fatal(r.Detail())
		}
	})
	if allocs != 0 {
		t.Errorf("Match allocates %v times", allocs)
	}
}

func BenchmarkCompile(b *testing.B) {
	v := parse(b, podPattern)
	b.ReportAllocs()
	for b.Loop() {
		Compile(v)
	}
}

func BenchmarkMatch(b *testing.B) {
	p := Compile(parse(b, podPattern))
	for _, tag := range []string{"1", "latest"} {
		for _, containers := range []int{2, 200} {
			resource := pod(b, containers, tag)
			b.Run(fmt.Sprintf("%s/containers=%d", p.Match(resource).Outcome, containers), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					p.Match(resource).Path()
				}
			})
		}
	}
}
