package suite

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const header = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: shop}\n"

// inShop writes a test file among copies of the files in testdata/shop.
func inShop(t *testing.T, text string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, DefaultFileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// shopTest completes a test with the shop's files, where settings name no others.
func shopTest(settings, result string) string {
	text := header + settings + "\nresults: [" + result + "]\n"
	for _, line := range []string{"policies: [policies.yaml]", "resources: [resources.yaml]", "targetResources: [targets.yaml]"} {
		if key, _, _ := strings.Cut(line, " "); !strings.HasPrefix(settings, key) {
			text += line + "\n"
		}
	}
	return text
}

func runAll(t *testing.T, dir string, options Options) (reports []Report) {
	t.Helper()
	tests, err := Find([]string{dir}, DefaultFileName)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range tests {
		report, _ := test.Run(t.Context(), options) // the error is also a row
		reports = append(reports, report)
	}
	return reports
}

// brief gives each row as "name verdict reason".
func brief(report Report) string {
	var rows []string
	for _, row := range report.Rows {
		rows = append(rows, strings.TrimSpace(withoutNamespace(row.Resource)+" "+string(row.Verdict)+" "+row.Reason))
	}
	return strings.Join(rows, "; ")
}

func TestJudge(t *testing.T) {
	for name, test := range map[string]struct {
		settings, result, rows string
		// warning is part of a warning, and unchecked of one that Strict makes a failure.
		warning, unchecked string
	}{
		"a status is compared":          {result: `{policy: team, rule: labelled, resources: [good, default/bad], result: pass}`, rows: "good Pass Ok; bad Fail Want pass, got fail"},
		"a rule stands for its copies":  {result: `{policy: team, rule: labelled, resources: [web], result: fail}`, rows: "web Pass Ok"},
		"no rule stands for all":        {result: `{policy: stamp, resources: [front], result: pass}`, rows: "front Pass Ok; front Pass Ok"},
		"an unscored policy warns":      {result: `{policy: advice, resources: [bad], result: warn}`, rows: "bad Pass Ok"},
		"skip says there is no match":   {result: `{policy: team, resources: [front], result: skip}`, rows: "front Pass Excluded"},
		"an unknown policy fails":       {result: `{policy: tema, resources: [good], result: pass}`, rows: "good Fail Not found"},
		"an unmatched generate fails":   {result: `{policy: provision, resources: [good], result: skip}`, rows: "good Fail Not found"},
		"each has its operation":        {result: `{policy: keep, resources: [good], result: pass}, {policy: keep, resources: [good], operation: DELETE, result: fail}`, rows: "good Pass Ok; good Pass Ok"},
		"resourceSpecs add resources":   {result: `{policy: team, resources: [], resourceSpecs: [{group: apps, version: v1, name: web}], result: fail}`, rows: "web Pass Ok"},
		"resourceSpecs stand alone":     {result: `{policy: team, resourceSpecs: [{group: apps, version: v1, name: web}], result: fail}`, rows: "web Pass Ok"},
		"an exception skips":            {settings: "exceptions: [exception.yaml]", result: `{policy: team, resources: [bad], result: skip}`, rows: "bad Pass Ok"},
		"a wrong patch fails":           {result: `{policy: stamp, rule: tier, resources: [front], patchedResources: wrong.yaml, result: pass}`, rows: "front Fail Resource diff"},
		"a missing expected file fails": {result: `{policy: stamp, rule: tier, resources: [front], patchedResources: none.yaml, result: pass}`, rows: "front Fail Resource error"},
		"a missing object can fail":     {result: `{policy: stamp, rule: tier, resources: [front], patchedResources: source.yaml, failOnMissingResources: true, result: pass}`, rows: "front Fail Resource error"},
		"a target is compared":          {result: `{policy: touch, rule: settings, resources: [settings], patchedResources: patched.yaml, result: pass}`, rows: "settings Pass Ok"},
		"a wrong generated one fails":   {result: `{policy: provision, resources: [shop], generatedResource: wrong-token.yaml, result: pass}`, rows: "token Fail Resource diff"},
		"an unlisted generated fails":   {result: `{policy: provision, resources: [shop], generatedResource: empty.yaml, result: pass}`, rows: "token Fail Resource error", warning: "empty.yaml: holds no"},
		"any listed file may agree":     {result: `{policy: provision, resources: [shop], generatedResources: [empty.yaml, generated.yaml], result: pass}`, rows: "token Pass Ok", warning: "empty.yaml: holds no"},
		"a clone has its source":        {result: `{policy: copy, rule: pull, resources: [shop], cloneSourceResource: source.yaml, generatedResource: cloned.yaml, result: pass}`, rows: "pull Pass Ok"},
		"an unsupported policy fails":   {settings: "policies: [unsupported.yaml]", result: `{policy: signed, resources: [good], result: pass}`, rows: "good Fail Unsupported Policy"},
		"a misspelt policy field fails": {settings: "policies: [misspelt.yaml]", result: `{policy: misspelt, resources: [good], result: pass}`, rows: "Fail Not run"},
		"a missing first file fails":    {settings: "resources: [none.yaml]", result: `{policy: team, result: pass}`, rows: "Fail Not run"},

		"an unmocked lookup errs": {result: `{policy: lookup, rule: call, resources: [good], result: error}`, rows: "good Pass Ok"},
		"values mock a lookup":    {settings: "values: {globalValues: {open: always}}", result: `{policy: lookup, rule: call, resources: [good], result: pass}`, rows: "good Pass Ok"},
		"a call is answered": {
			settings: "apiCallResponses: [{urlPath: /apis/shop.example/v1/hours, response: {body: {open: never}}}]",
			result:   `{policy: lookup, rule: call, resources: [good], result: fail}`, rows: "good Pass Ok",
		},
		"a cluster is read": {settings: "clusterResources: [cluster.yaml]", result: `{policy: lookup, rule: config, resources: [good], result: pass}`, rows: "good Pass Ok"},
		"a global entry is projected": {
			settings: "globalContextEntries: [{name: hours, data: {shop: {when: always}}, fieldPath: shop, projections: [{name: open, path: when}]}]",
			result:   `{policy: lookup, rule: global, resources: [good], result: pass}`, rows: "good Pass Ok",
		},

		"a resource that does not match": {result: `{policy: team, rule: labelled, resources: [front], result: fail}`, rows: "front Pass Excluded", unchecked: "gave no result for v1/Service/default/front"},
		"a misspelt rule":                {result: `{policy: team, rule: labeled, resources: [bad], result: skip}`, rows: "bad Pass Excluded", unchecked: "no rule labeled (did you mean labelled?)"},
		"one misspelt resource":          {result: `{policy: team, resources: [good, goood], result: pass}`, rows: "good Pass Ok", unchecked: "no resource is named goood (did you mean good?)"},
		"only a misspelt resource":       {settings: "resources: [source.yaml]", result: `{policy: team, resources: [x], result: skip}`, rows: "pull Pass Excluded", unchecked: "every resource is judged instead"},
		"a wrong kind":                   {result: `{policy: team, kind: Job, resources: [good], result: pass}`, rows: "good Pass Ok", warning: "is a Job"},
		"a wrong policy namespace":       {result: `{policy: shop/team, resources: [good], result: pass}`, rows: "good Pass Ok", warning: "namespace in shop/team is ignored"},
		"no such patched object":         {result: `{policy: stamp, rule: tier, resources: [front], patchedResources: source.yaml, result: fail}`, unchecked: "source.yaml has no v1/Service/default/front"},
		"an invalid policy":              {settings: "policies: [invalid.yaml]", result: `{policy: invalid, resources: [bad], result: pass}`, rows: "bad Skip Invalid Policy", unchecked: "invalid.yaml:"},
		"a failed generation":            {result: `{policy: copy, resources: [shop], generatedResource: wrong-token.yaml, result: pass}`, rows: "shop Pass Ok", unchecked: "rule pull failed to generate"},
		"an object never generated":      {result: `{policy: provision, resources: [shop], generatedResource: surplus.yaml, result: pass}`, rows: "token Pass Ok", unchecked: "v1/Secret/shop/never, which was not generated"},
		"a status without an object":     {result: `{policy: provision, resources: [shop], result: pass}`, rows: "token Pass Ok"},
		"empty values and later rules":   {result: `{policy: stamp, rule: tier, resources: [front], patchedResources: patched.yaml, result: pass}`, rows: "front Pass Ok"},
		"a target's wrong rule":          {result: `{policy: team, rule: other, resources: [settings], result: pass}`, rows: "settings Pass Ok", unchecked: "as rule settings of policy touch patched it"},
		"a target that was not patched":  {result: `{policy: touch, resources: [settings, untouched], result: pass}`, rows: "settings Pass Ok", unchecked: "no rule patched the target untouched"},
		"no results":                     {unchecked: "the test has no results"},
		"no resources":                   {settings: "resources: []", result: `{policy: team, result: pass}`, unchecked: "no resources were loaded"},
		"a missing later file":           {settings: "resources: [resources.yaml, none.yaml]", result: `{policy: team, resources: [good], result: pass}`, rows: "good Pass Ok", unchecked: "none.yaml does not exist"},
		"a repeated resource":            {settings: "resources: [resources.yaml, wrong.yaml]", result: `{policy: team, resources: [good], result: pass}`, rows: "good Pass Ok", unchecked: "defined again in wrong.yaml"},
		"old spellings": {
			result: `{policy: stamp, rule: tier, resource: front, namespace: default, patchedResource: wrong.yaml, status: pass}`,
			rows:   "front Fail Resource diff", warning: "results[0].status is an old spelling: write result",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := inShop(t, shopTest(test.settings, test.result))
			lenient, strict := runAll(t, dir, Options{})[0], runAll(t, dir, Options{Strict: true})[0]
			if got := brief(lenient); got != test.rows {
				t.Errorf("rows are %q, want %q\n%+v", got, test.rows, lenient)
			}
			want, warnings := test.warning+test.unchecked, strings.Join(lenient.Warnings, "\n")
			if !strings.Contains(warnings, want) || want == "" && warnings != "" {
				t.Errorf("warnings are %q, want %q", warnings, want)
			}
			if test.unchecked == "" {
				if diff := cmp.Diff(lenient, strict); diff != "" {
					t.Errorf("Strict changed the report:\n%s", diff)
				}
			} else if !strings.Contains(brief(strict), "Fail "+reasonUnchecked) {
				t.Errorf("with Strict, rows are %q", brief(strict))
			}
		})
	}
}

func TestTargetThatIsAlsoAResource(t *testing.T) {
	dir := inShop(t, shopTest("policies: [policies.yaml, themed.yaml]", `{policy: themed, resources: [settings], result: fail}`))
	for name, text := range map[string]string{
		"themed.yaml": `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: themed}, spec: {rules: [
			{name: light, match: {any: [{resources: {kinds: [ConfigMap]}}]}, validate: {pattern: {data: {theme: light}}}}]}}`,
		"resources.yaml": "{apiVersion: v1, kind: Service, metadata: {name: front}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := brief(runAll(t, dir, Options{Strict: true})[0]); got != "settings Pass Ok" {
		t.Errorf("rows are %q", got)
	}
}

func TestSeveralTestsInAFile(t *testing.T) {
	const body = "policies: [policies.yaml]\nresources: [resources.yaml]\nresults: [{policy: team, resources: [bad], result: fail}]\n"
	reports := runAll(t, inShop(t, header+body+"---\nname: old\n"+body), Options{})
	if len(reports) != 2 || reports[1].Name != "old" || reports[1].Rows[0].Line != 11 || len(reports[0].Warnings) != 0 || len(reports[1].Warnings) != 2 {
		t.Errorf("reports are %+v", reports)
	}
}

func TestPolicyByURL(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir("testdata/shop")))
	defer server.Close()
	for file, want := range map[string]string{"/policies.yaml": "bad Pass Ok", "/none.yaml": "Fail Not run"} {
		dir := inShop(t, shopTest(`policies: ["`+server.URL+file+`"]`, `{policy: team, resources: [bad], result: fail}`))
		if got := brief(runAll(t, dir, Options{})[0]); got != want {
			t.Errorf("%s: rows are %q, want %q", file, got, want)
		}
	}
}

func TestATestThatDoesNotLoadFails(t *testing.T) {
	for text, want := range map[string]string{
		"polices: []":                       `kyverno-test.yaml:4: polices: Forbidden: unknown field, did you mean "policies"?`,
		"checks: [{}]":                      "checks: Forbidden: not supported",
		"policies: []\npolicies: []":        "kyverno-test.yaml:5",
		"results: [{operation: PATCH}]":     `results[0].operation: Unsupported value: "PATCH"`,
		"results: [{status: a, result: b}]": "contradicts result",
		"apiCallResponses: [{}]":            "one of url and urlPath",
		"globalContextEntries: [{name: a}]": "exactly one of data",
	} {
		report := runAll(t, inShop(t, header+text), Options{})[0]
		if report.Name != "shop" || brief(report) != "Fail Not run" || !strings.Contains(report.Rows[0].Message, want) {
			t.Errorf("%s: got %+v, want %q", text, report, want)
		}
	}
}

func TestSelector(t *testing.T) {
	dir := inShop(t, shopTest("", `{policy: team, rule: labelled, resources: [default/bad, web], result: fail}, {policy: stamp, rule: tier, resources: [front], result: pass}`))
	for text, want := range map[string]string{
		"policy=*,rule=*,resource=*": "bad Pass Ok; web Pass Ok; front Pass Ok",
		"policy=st*":                 "front Pass Ok",
		"rule=lab* , resource=b?d":   "bad Pass Ok",
	} {
		selector, err := ParseSelector(text)
		if got := brief(runAll(t, dir, Options{Selector: selector})[0]); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseSelector(f *testing.F) {
	f.Add("policy=a*, rule=b,resource=*")
	f.Add("=,policy")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSelector(text)
		again, againErr := ParseSelector("policy=" + s.policy + ",rule=" + s.rule + ",resource=" + s.resource)
		if err == nil && (againErr != nil || again != s) {
			t.Errorf("%q gives %+v, which written out gives %+v, %v", text, s, again, againErr)
		}
	})
}
