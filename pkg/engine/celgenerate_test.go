package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

// generatingPolicy returns the GeneratingPolicy "p", for some operations on ConfigMaps.
func generatingPolicy(operations, spec string, entries ...string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [` + operations + `]}]},
  generate: [` + strings.Join(entries, ", ") + `], ` + spec + `}}`
}

func generatingInShop(policy string) string {
	return strings.Replace(policy, "kind: GeneratingPolicy, metadata: {", "kind: NamespacedGeneratingPolicy, metadata: {namespace: shop, ", 1)
}

func byExpression(text string) string { return fmt.Sprintf("{expression: %q}", text) }

func byTemplate(text string) string {
	return fmt.Sprintf("{template: {interpolate: cel, value: %q}}", text)
}

// secretNamed is a Secret in CEL, and in YAML.
func secretNamed(name, metadata string) string {
	return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "` + name + `", ` + metadata + `}}`
}

func TestGeneratingPolicyRenders(t *testing.T) {
	const (
		pullCopy = `{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop, labels: {share: "yes"}}, data: {a: b}}`
		head     = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: shop}\n"
		inShop   = `"namespace": "shop"`
		owned    = `"ownerReferences": [{"uid": "o"}]`
	)
	a, b := secretNamed("a", inShop), secretNamed("b", inShop)
	apply := func(objects string) string { return byExpression(`generator.Apply("shop", [` + objects + `])`) }
	for name, c := range map[string]struct {
		entries    []string
		namespaced bool
		want       []string
		// sources has a word for each, and for each copy.
		sources, wantErr string
	}{
		"the argument overrides the namespace, and what only the server sets is dropped": {
			entries: []string{byExpression(`generator.apply(object.metadata.namespace, [` + secretNamed("a", `"namespace": "x", "uid": "u", `+owned) + `])`)},
			want:    []string{a},
		},
		"owners stay unless the namespace changes": {
			entries: []string{apply(secretNamed("a", owned))},
			want:    []string{secretNamed("a", inShop+", "+owned)},
		},
		"a cluster-wide kind gets no namespace": {
			entries: []string{apply(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n1", "labels": {"size": 4}}}`)},
			want:    []string{`{apiVersion: v1, kind: Namespace, metadata: {name: n1, labels: {size: "4"}}}`},
		},
		"a stored object is a source": {
			entries: []string{apply(`resource.Get("v1", "secrets", "base", "pull")`)},
			want:    []string{pullCopy}, sources: "base/pull copy:s1",
		},
		"a List is expanded, and its selector is the source": {
			entries: []string{apply(`resource.List("v1", "secrets", "base", {"share": "yes"})`)},
			want:    []string{pullCopy}, sources: "base/[share=yes] copy:s1",
		},
		"an empty List is still a source": {
			entries: []string{apply(`resource.List("v1", "secrets", "bare")`)},
			sources: "bare/[]",
		},
		"a missing source does not stop the others": {
			entries: []string{apply(`resource.Get("v1", "secrets", "base", "gone"), ` + a)},
			want:    []string{a}, sources: "base/gone!",
		},
		"a lookup that is not copied is no source": {
			entries: []string{byExpression(`resource.Get("v1", "secrets", "base", "gone") == null && generator.Apply("shop", [` + a + `])`)},
			want:    []string{a},
		},
		"of two forms of one object, the later wins": {
			entries: []string{apply(secretNamed("a", owned)), apply(b + ", " + a)},
			want:    []string{a, b},
		},
		"false does not stop the entries, and an error does": {
			entries: []string{byExpression("false"), apply(a), byExpression(`object.data.absent == "x"`), apply(b)},
			want:    []string{a}, wantErr: "failed to evaluate policy: no such key: absent",
		},
		"no expression can absorb a failure of Apply": {
			entries: []string{byExpression(`generator.Apply("shop", [` + secretNamed("", "") + `]) || true`)},
			wantErr: "failed to evaluate policy: failed to generate resources: the name of the Secret is empty",
		},
		"a null that no lookup gave is an error": {entries: []string{apply("null")}, wantErr: "only an object can be generated, not null"},
		"an object needs a kind":                 {entries: []string{apply("{}")}, wantErr: "an object needs an apiVersion and a kind"},

		"a template has an object in each document": {
			entries: []string{byTemplate("---\n" + head + "---\n# nothing\n---\n" + b)},
			want:    []string{a, b},
		},
		"a lone placeholder keeps its type, and one among text becomes text": {
			entries: []string{byTemplate(head + "x: (( [1, true] ))\nz: (( request.name ))-(( 1 + (2) ))-(( true )) \\((lit))")},
			want:    []string{head + "x: [1, true]\nz: cart-3-true ((lit))"},
		},
		"what a placeholder gives is neither YAML nor CEL": {
			entries: []string{byTemplate(head + `x: 'a(( "\nkind: Pod\n(( 1 ))" ))'`)},
			want:    []string{head + `x: "a\nkind: Pod\n(( 1 ))"`},
		},
		"without interpolation, a placeholder is text": {
			entries: []string{fmt.Sprintf("{template: {value: %q}}", head+"x: (( 1 ))")},
			want:    []string{head + "x: (( 1 ))"},
		},
		"a list cannot be part of a string": {
			entries: []string{byTemplate(head + "x: a(( [1] ))")},
			wantErr: "spec.generate[0].template, document 1: (( [1] )) is part of a string",
		},

		"a namespaced policy generates in its namespace": {
			namespaced: true,
			entries:    []string{byExpression(`generator.Apply([` + secretNamed("a", `"namespace": "bank"`) + `])`), byTemplate(secretNamed("b", ""))},
			want:       []string{a, b},
		},
		"and in no other": {
			namespaced: true, entries: []string{byTemplate(secretNamed("a", `"namespace": "bank"`))},
			wantErr: `cross-namespace generation denied: a policy in namespace shop cannot generate in namespace "bank"`,
		},
		"and no cluster-wide kind": {
			namespaced: true, entries: []string{byExpression(`generator.Apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n1"}}])`)},
			wantErr: "cross-scope generation denied: a policy in namespace shop cannot generate the cluster-wide kind Namespace",
		},
	} {
		t.Run(name, func(t *testing.T) {
			policy := generatingPolicy("CREATE", "", c.entries...)
			if c.namespaced {
				policy = generatingInShop(policy)
			}
			g := newTask(t, policy).Generate()
			if (g.Err == nil) != (c.wantErr == "") || !strings.Contains(fmt.Sprint(g.Err), c.wantErr) || len(g.Objects) != len(c.want) {
				t.Fatalf("got %d objects and error %v", len(g.Objects), g.Err)
			}
			for i, want := range c.want {
				if diff := cmp.Diff(object(t, want), g.Objects[i].Object); diff != "" {
					t.Error(diff)
				}
			}
			if got := sourcesIn(g); got != c.sources {
				t.Errorf("the sources are %q, want %q", got, c.sources)
			}
		})
	}
}

func sourcesIn(g engine.Generation) string {
	var words []string
	for _, source := range g.Sources {
		word := source.Ref.Namespace + "/" + source.Ref.Name
		if source.Selector != nil {
			word += "[" + source.Selector.String() + "]"
		}
		if source.Missing {
			word += "!"
		}
		words = append(words, word)
	}
	for _, generated := range g.Objects {
		if generated.Source != nil {
			words = append(words, "copy:"+string(generated.Source.UID))
		}
	}
	return strings.Join(words, " ")
}

func TestGeneratingPolicyCopiesALargeObjectWithinTheCostLimit(t *testing.T) {
	e := newEngine(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: ca, namespace: base}, data: {a: `+strings.Repeat("x", 100_000)+`}}`)
	set := compile(t, e, generatingPolicy("CREATE", `variables: [{name: ca, expression: 'resource.Get("v1", "configmaps", "base", "ca")'}],
  auditAnnotations: [{key: for, valueExpression: string(request.name)}]`,
		byExpression(`lists.range(200).all(i, generator.Apply("n" + string(i), [variables.ca]))`)))
	g := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: configMap("", "")}.decode(t, e)).Generate()
	if g.Err != nil || len(g.Objects) != 200 || g.Properties["for"] != "cart" {
		t.Errorf("got %d objects, properties %v and error %v", len(g.Objects), g.Properties, g.Err)
	}
}

func TestGeneratingPolicyBacksUpAndRestoresADeletedTrigger(t *testing.T) {
	e := newEngine(t)
	set := compile(t, e, generatingPolicy("DELETE", "", byExpression(`["attic", "shop"].all(ns, generator.Apply(ns, [oldObject]))`)))
	g := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{old: configMap(`resourceVersion: "7"`, "")}.decode(t, e)).Generate()
	if got := sourcesIn(g); g.Err != nil || len(g.Objects) != 2 || got != "copy:u1" || g.Objects[1].Source != nil {
		t.Errorf("got %d objects, sources %q and error %v", len(g.Objects), got, g.Err)
	}
}

func TestGeneratingPolicyFaults(t *testing.T) {
	for want, policy := range map[string]string{
		"spec.generate: Required value":                                           generatingPolicy("CREATE", ""),
		"spec.generate[0]: Invalid value: exactly one of expression and template": generatingPolicy("CREATE", "", `{expression: "true", template: {value: "a: b"}}`),
		"output is expected to be of type bool":                                   generatingPolicy("CREATE", "", byExpression("1")),
		"found no matching overload for 'Apply'":                                  generatingInShop(generatingPolicy("CREATE", "", byExpression(`generator.Apply("bank", [])`))),
		"template.value: Invalid value: document 2 is not YAML":                   generatingPolicy("CREATE", "", byTemplate("a: b\n---\na: [")),
		"document 1 must be an object, not array":                                 generatingPolicy("CREATE", "", byTemplate("[a]")),
		"the template holds no object":                                            generatingPolicy("CREATE", "", byTemplate("# none")),
		`the key "(( 1 ))" has a placeholder`:                                     generatingPolicy("CREATE", "", byTemplate("(( 1 )): b")),
		"a (( has no matching ))":                                                 generatingPolicy("CREATE", "", byTemplate("a: (( 1")),
		"undeclared reference to 'nobody'":                                        generatingPolicy("CREATE", "", byTemplate("a: (( nobody ))")),
		`template.interpolate: Unsupported value: "helm"`:                         generatingPolicy("CREATE", "", `{template: {interpolate: helm, value: "a: b"}}`),
	} {
		if _, err := newEngine(t).Compile(object(t, policy)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestGeneratingPolicyTriggers(t *testing.T) {
	const (
		condition = `matchConditions: [{name: wanted, expression: 'object.data.v != "out"'}]`
		synced    = condition + `, evaluation: {synchronize: {enabled: true}}`
	)
	in, edited, out := configMap("", "v: in"), configMap("", "v: edited"), configMap("", "v: out")
	// The requests are a creation, an update, one into the conditions, one out of them, and a deletion.
	requests := []review{{object: in}, {old: in, object: edited}, {old: out, object: in}, {old: in, object: out}, {old: in}}
	for _, c := range []struct{ operations, spec, want string }{
		{"CREATE, UPDATE", condition, "fire fire fire - -"},
		{"CREATE, UPDATE", synced, "fire fire fire retract retract"},
		{"CREATE", synced, "fire - - retract retract"},
		{"UPDATE", synced, "- fire fire retract retract"},
		{"CREATE, DELETE", synced, "fire - - retract fire"},
		{"DELETE", synced, "- - - - fire"},
	} {
		e := newEngine(t)
		set := compile(t, e, generatingPolicy(c.operations, c.spec, byExpression("true")))
		var got []string
		for _, r := range requests {
			switch work, results, err := e.Triggered(t.Context(), set, r.decode(t, e)); {
			case err != nil || len(results) > 0:
				t.Fatal(err, describe(results))
			case len(work) == 0:
				got = append(got, "-")
			case len(work[0].Retract) > 0:
				got = append(got, "retract")
			default:
				got = append(got, "fire")
			}
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s with %s: got %s, want %s", c.operations, c.spec, got, c.want)
		}
	}
}

func TestGeneratingPolicyShowsItsKindsAndEdits(t *testing.T) {
	rule := func(operations string, entries ...string) *engine.Rule {
		return compile(t, newEngine(t), generatingPolicy(operations, "", entries...)).Programs()[0].Rules[0]
	}
	full := rule("CREATE",
		byExpression(`generator.Apply("", [{"apiVersion": dyn("v1"), "kind": "Pod", "metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node"}]}}])`),
		byExpression(`generator.Apply("", [resource.get("apps/v1", "deployments", "a", "b")])`),
		byTemplate("{apiVersion: v1, kind: Secret}\n---\napiVersion: v1\nkind: (( object.kind ))"))
	if diff := cmp.Diff([]engine.Ref{{APIVersion: "v1", Kind: "Pod"}, {APIVersion: "v1", Kind: "Secret"}}, full.Generates); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]engine.KindSelector{{Group: "apps", Version: "v1", Resource: "deployments"}}, full.Copies); diff != "" {
		t.Error(diff)
	}
	otherBody, otherMatch := rule("CREATE", byExpression("true")), rule("UPDATE", byExpression("true"))
	if otherBody.Digest == full.Digest || otherBody.MatchEdited(full.Digest) || !otherMatch.MatchEdited(full.Digest) || otherMatch.MatchEdited("") {
		t.Errorf("the digests are %s, %s with another body, and %s with another match", full.Digest, otherBody.Digest, otherMatch.Digest)
	}
}
