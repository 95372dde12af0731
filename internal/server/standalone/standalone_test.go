package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

const (
	anyMap = `match: {any: [{resources: {kinds: [ConfigMap]}}]}, `
	denies = `validate: {failureAction: Enforce, message: "%s", deny: {}}`
)

func classic(name, spec, rule string) string {
	return fmt.Sprintf("---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s},\n spec: {background: false, %s rules: [{name: r, %s}]}}\n", name, spec, rule)
}

// saying denies every ConfigMap with the message "says-" and a word.
func saying(name, word string) string {
	return classic(name, "", anyMap+fmt.Sprintf(denies, "says-"+word))
}

func celPolicy(kind, constraints, body string) string {
	return fmt.Sprintf(`---
{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {%s, matchConstraints: {%s
 resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}}}
`, kind, body, constraints)
}

type fixture struct {
	t       *testing.T
	dir     string
	policy  *Directory
	handler http.Handler

	mu  sync.Mutex
	log strings.Builder
}

func newFixture(t *testing.T) *fixture {
	return &fixture{t: t, dir: filepath.Join(t.TempDir(), "policies")}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(name, text string) {
	f.t.Helper()
	f.must(errors.Join(os.MkdirAll(filepath.Dir(f.path(name)), 0o700), os.WriteFile(f.path(name), []byte(text), 0o600)))
}

// start opens the directory, and follows it until the test ends.
func (f *fixture) start() error {
	ctx := logr.NewContext(f.t.Context(), funcr.New(func(_, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log.WriteString(line + "\n")
	}, funcr.Options{}))
	var err error
	if f.policy, err = Open(ctx, Options{Dir: f.dir, Interval: time.Second, ExceptionNamespace: "*"}, engine.Options{}); err != nil {
		return err
	}
	backend := f.policy.Backend()
	backend.Filter, err = filter.New(f.policy.Cluster(), "sluice", filter.Options{})
	f.handler = admission.NewHandler(backend, admission.Options{})
	ctx, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { _ = f.policy.Run(ctx) })
	f.t.Cleanup(func() { stop(); group.Wait() })
	return err
}

// takeLog returns the lines since the last call.
func (f *fixture) takeLog() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.log.Reset()
	return f.log.String()
}

const createMap = `"operation":"CREATE","kind":{"version":"v1","kind":"ConfigMap"},"resource":{"version":"v1","resource":"configmaps"},
"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"web","namespace":"shop"}}`

// ask describes the answer to a request.
func (f *fixture) ask(path, request string) string {
	f.t.Helper()
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
"request":{"uid":"1","name":"web","namespace":"shop","userInfo":{"username":"ana"},`+request+`}}`))
	r.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	if f.handler.ServeHTTP(w, r); w.Code != http.StatusOK {
		var status metav1.Status
		f.must(json.Unmarshal(w.Body.Bytes(), &status))
		return fmt.Sprint("HTTP ", w.Code, " ", status.Message)
	}
	var review admissionv1.AdmissionReview
	f.must(json.Unmarshal(w.Body.Bytes(), &review))
	if !review.Response.Allowed {
		return "denied " + strings.Join(strings.Fields(review.Response.Result.Message), " ")
	}
	return "allowed" + string(review.Response.Patch) + strings.Join(review.Response.Warnings, ";") + "."
}

var said = regexp.MustCompile(`says-(\w+)`)

// expect lets a reload happen, and checks which policies then deny, and the fault that was logged.
func (f *fixture) expect(step, words, fault string) {
	f.t.Helper()
	time.Sleep(2 * time.Second) // on synctest's clock
	synctest.Wait()
	var got []string
	for _, match := range said.FindAllStringSubmatch(f.ask("/validate/fail", createMap), -1) {
		got = append(got, match[1])
	}
	failed := len(f.policy.Snapshot().Entries()) > len(f.policy.Snapshot().All().Programs())
	log := f.takeLog()
	if strings.Join(got, " ") != words || !strings.Contains(log, fault) || failed != (fault != "") {
		f.t.Fatalf("%s: got %q, failed %t; want %q, and the fault %q in:\n%s", step, got, failed, words, fault, log)
	}
}

func TestADirectoryWithoutPoliciesIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write("notes.txt", "not a policy")
		f.must(f.start())
		if log := f.takeLog(); !strings.Contains(log, "holds no policy") {
			t.Errorf("the log does not say that nothing is enforced:\n%s", log)
		}
		f.write("a.yaml", saying("a", "one"))
		f.expect("the first file", "one", "")
	})
}

func TestReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write("a.yaml", saying("a", "one"))
		f.must(f.start())
		f.expect("the start", "one", "")
		f.write("a.yaml", saying("a", "two"))
		f.write("sub/b.yml", saying("b", "new"))
		f.expect("an edit and a new file", "two new", "")

		f.write("a.yaml", "a: [")
		f.write("sub/b.yml", saying("b", "other"))
		f.expect("one of two edits is no YAML", "two other", "a.yaml:")
		f.write("a.yaml", strings.Replace(saying("a", "three"), "deny:", "deyn:", 1))
		f.expect("an unknown field", "two other", "a.yaml:3: spec.rules[0].validate.deyn")
		f.write("a.yaml", strings.Replace(saying("a", "three"), "ClusterPolicy", "ClusterPolcy", 1))
		f.expect("a misspelt kind", "two other", "ClusterPolcy")
		f.write("a.yaml", "")
		f.expect("a truncated file", "two other", "a.yaml: the file is empty")
		f.write("a.yaml", saying("a", "four"))
		f.expect("the repair", "four other", "")

		f.write("0.yaml", saying("a", "twin"))
		f.expect("a second definition", "four other", "0.yaml:2: ClusterPolicy.kyverno.io a is already defined in")
		f.must(os.Remove(f.path("a.yaml")))
		f.expect("the first one goes", "twin other", "")
		f.must(os.Remove(f.path("0.yaml")))
		f.write("c.yaml", "a: [")
		f.expect("a rename that breaks the file", "twin other", "c.yaml:")
		f.must(os.Remove(f.path("c.yaml")))
		f.expect("a removal", "other", "")

		f.must(os.Rename(f.dir, f.dir+".away"))
		f.expect("the directory goes", "other", "no such file or directory")
		f.write("sub/b.yml", saying("b", "back"))
		f.expect("it returns", "back", "")
	})
}

func TestMountedConfigMap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		project := func(version, word string) {
			f.write(version+"/a.yaml", saying("a", word))
			f.must(os.Chtimes(f.path(version+"/a.yaml"), time.Unix(1, 0), time.Unix(1, 0)))
			f.must(errors.Join(os.Symlink(version, f.path("..data_tmp")), os.Rename(f.path("..data_tmp"), f.path("..data"))))
		}
		project("..v1", "one")
		f.must(os.Symlink("..data/a.yaml", f.path("a.yaml")))
		f.must(f.start())
		f.expect("the start", "one", "")
		project("..v2", "two") // of the same size and age
		f.expect("the swap", "two", "")
	})
}

func TestFaultsAtTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "a.yaml: the file is empty",
		"a: [":                              "a.yaml:",
		saying("a", "x") + saying("a", "y"): "a.yaml:5: ClusterPolicy.kyverno.io a is already defined",
		classic("a", "", anyMap+`verifyImages: [{imageReferences: ["*"], mutateDigest: false, key: "awskms:///key"}]`): "spec.rules[0].verifyImages[0].key: Forbidden: keys at awskms:// are not supported",
	} {
		f := newFixture(t)
		f.write("a.yaml", text)
		if err := f.start(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if err := newFixture(t).start(); err == nil || !strings.Contains(err.Error(), "policies: no such file") {
		t.Errorf("with no directory, got %v", err)
	}
}

func TestAnswers(t *testing.T) {
	const scale = `"operation":"UPDATE","kind":{"group":"autoscaling","version":"v1","kind":"Scale"},"subResource":"scale",
"resource":{"group":"example.com","version":"v1","resource":"herds"},"object":{"metadata":{"name":"web"}},"oldObject":{"metadata":{"name":"web"}}`
	no := fmt.Sprintf(denies, "No.")
	when := func(condition string) string {
		return classic("a", `webhookConfiguration: {matchConditions: [{name: c, expression: "`+condition+`"}]},`, anyMap+no)
	}
	herds := classic("a", "", `match: {any: [{resources: {kinds: [Herd/scale]}}]}, `+no)
	for name, test := range map[string]struct{ text, path, request, want string }{
		"a patch": {classic("a", "", anyMap+`mutate: {patchStrategicMerge: {data: {a: b}}}`),
			"/mutate/fail", createMap, `allowed[{"op":"add","path":"/data","value":{"a":"b"}}].`},
		"a CEL patch": {celPolicy("MutatingPolicy", "", `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {"a": "b"}}'}}]`),
			"/mutate/fail", createMap, `"path":"/data"`},
		"a CEL denial":                  {celPolicy("ValidatingPolicy", "", `validations: [{expression: "false", message: No.}]`), "/validate/fail", createMap, "denied Policy p failed: No."},
		"Ignore has its own path":       {classic("a", "failurePolicy: Ignore,", anyMap+no), "/validate/ignore", createMap, "denied"},
		"and is not on the other":       {classic("a", "failurePolicy: Ignore,", anyMap+no), "/validate/fail", createMap, "allowed."},
		"a group":                       {saying("a", "x"), "/validate/fail/vpol", createMap, "HTTP 503 with --policy-dir"},
		"a match condition that holds":  {when("request.name == 'web'"), "/validate/fail", createMap, "denied"},
		"one that does not":             {when("request.name == 'db'"), "/validate/fail", createMap, "allowed."},
		"a subresource of unknown kind": {herds, "/validate/fail", scale, "has no CRD for it"},
		"the same with its CRD": {herds + `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: herds.example.com}, spec: {group: example.com, names: {kind: Herd}}}`,
			"/validate/fail", scale, "denied"},
		"an exception": {saying("a", "x") + `---
{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {` + anyMap + `exceptions: [{policyName: a, ruleNames: [r]}]}}`,
			"/validate/fail", createMap, "allowed."},
	} {
		f := newFixture(t)
		f.write("a.yaml", test.text)
		f.must(f.start())
		if got, log := f.ask(test.path, test.request), f.takeLog(); !strings.Contains(got, test.want) || strings.Contains(log, "needs a cluster") {
			t.Errorf("%s: got %s, want %s; the log has:\n%s", name, got, test.want, log)
		}
	}
}

// Each such rule is named when it is loaded, and then never passes quietly.
func TestRulesThatNeedACluster(t *testing.T) {
	const selector = `namespaceSelector: {matchLabels: {a: b}}`
	no := fmt.Sprintf(denies, "No.")
	reading := func(entry string) string {
		return classic("a", "", anyMap+`context: [{name: x, `+entry+`}], validate: {failureAction: Enforce, deny: {conditions: [{key: "{{ x }}", operator: Equals, value: 1}]}}`)
	}
	inCEL := func(fields, expression string) string {
		return classic("a", "", anyMap+`validate: {failureAction: Enforce, cel: {`+fields+`expressions: [{expression: "`+expression+`"}]}}`)
	}
	validating := func(expression string) string {
		return celPolicy("ValidatingPolicy", "", `validations: [{expression: "`+expression+`"}]`)
	}
	for _, test := range []struct{ needs, text string }{
		{"configMap", reading(`configMap: {name: a, namespace: b}`)},
		{"apiCall", reading(`apiCall: {urlPath: /version, default: 2}`)},
		{"globalReference", reading(`globalReference: {name: a}`)},
		{"namespaceSelector", classic("a", "", `match: {any: [{resources: {kinds: [ConfigMap], `+selector+`}}]}, `+no)},
		{"namespaceSelector", classic("a", `validationFailureActionOverrides: [{action: Audit, `+selector+`}],`, anyMap+no)},
		{"roles", classic("a", "", anyMap+`exclude: {any: [{clusterRoles: [admin]}]}, `+no)},
		{"roles", classic("a", "", anyMap+fmt.Sprintf(denies, "{{ request.roles }}"))},
		{"namespaceObject", inCEL("", "namespaceObject.metadata.name == 'shop'")},
		{"authorizer", inCEL("", "authorizer.path('/').check('get').allowed()")},
		{"paramRef", inCEL("paramKind: {apiVersion: v1, kind: ConfigMap}, paramRef: {name: a, parameterNotFoundAction: Allow}, ", "true")},
		{"namespaceSelector", celPolicy("ValidatingPolicy", selector+",", `validations: [{expression: "true"}]`)},
		{"namespaceObject", validating("namespaceObject.metadata.name == 'shop'")},
		{"resource", validating("resource.Get('v1', 'pods', 'a', 'b') == null")},
		{"globalContext", validating("globalContext.Get('a') == null")},
		{"generate", classic("a", "", anyMap+`generate: {apiVersion: v1, kind: Secret, name: a, namespace: b, data: {}}`)},
		{"mutateExisting", classic("a", "", anyMap+`mutate: {targets: [{apiVersion: v1, kind: Secret}], patchStrategicMerge: {type: a}}`)},
	} {
		f := newFixture(t)
		f.write("a.yaml", test.text)
		f.must(f.start())
		if log := f.takeLog(); !strings.Contains(log, `"needs"=["`+test.needs+`"]`) {
			t.Errorf("%s is not named for %s in:\n%s", test.needs, test.text, log)
		}
		if got := f.ask("/validate/fail", createMap); !strings.Contains(got, "needs a cluster") {
			t.Errorf("%s: got %s", test.text, got)
		}
	}
}
