package admission

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine"
)

func TestValidate(t *testing.T) {
	denied := &metav1.Status{Status: "Failure", Message: "\n\nresource Pod/shop/web was blocked due to the following policies \n\n" +
		"owners:\n  rule: 'validation error: Set an owner. rule rule failed at path /metadata/labels/owner/'\n"}
	for name, test := range map[string]struct {
		policies   []string
		body       string
		prepare    func(*fixture)
		status     *metav1.Status
		warnings   []string
		dispatched int
		observed   string
	}{
		"a passing object is allowed, and its work dispatched": {
			policies: []string{enforce, copies}, body: review(ownedPod, ""), dispatched: 1, observed: "allowed 1",
		},
		"a denial has no warnings and dispatches nothing": {
			policies: []string{enforce, audit, copies}, body: review(strayPod, ""), status: denied, observed: "denied 2",
		},
		"a dry run dispatches nothing": {
			policies: []string{enforce, copies}, body: review(ownedPod, `"dryRun":true,`), observed: "allowed 1",
		},
		"an audit warning stays on one line": {
			policies: []string{audit}, body: review(strayPod, ""), warnings: []string{"policy advice.rule: Two lines"}, observed: "allowed 1",
		},
		"an exempt request leaves no trace": {
			policies: []string{enforce, copies}, body: review(strayPod, ""),
			prepare: func(f *fixture) { f.exempts = func(context.Context) (bool, error) { return true, nil } },
		},
		"work that is not stored refuses, retryably": {
			policies: []string{enforce, copies}, body: review(ownedPod, ""),
			prepare:    func(f *fixture) { f.dispatchErr = errors.New("not stored") },
			status:     &metav1.Status{Status: "Failure", Message: "not stored", Reason: metav1.StatusReasonServiceUnavailable, Code: 503},
			dispatched: 1, observed: "denied 1",
		},
		"the dispatcher's warnings are passed on": {
			policies: []string{copies}, body: review(ownedPod, ""),
			prepare:  func(f *fixture) { f.dispatchWarnings = []string{"late"} },
			warnings: []string{"late"}, dispatched: 1, observed: "allowed 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.policies...)
			if test.prepare != nil {
				test.prepare(f)
			}
			got := decode(t, send(f.handler(Options{}), newPost("/validate/fail?timeout=10s", test.body)))
			want := admissionv1.AdmissionResponse{UID: "42", Allowed: test.status == nil, Result: test.status, Warnings: test.warnings}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("response (-want +got):\n%s", diff)
			}
			if f.dispatched != test.dispatched || f.observed != test.observed {
				t.Errorf("dispatched %d and observed %q, want %d and %q", f.dispatched, f.observed, test.dispatched, test.observed)
			}
		})
	}
}

func TestADispatchedRequestOutlivesLaterReviews(t *testing.T) {
	f := newFixture(t, enforce, copies)
	h := f.handler(Options{})
	for _, object := range []string{ownedPod, strayPod, strayPod} {
		decode(t, send(h, newPost("/validate/fail", review(object, ""))))
	}
	if object := f.kept.Object(); object == nil || object.GetLabels()["owner"] == "" {
		t.Errorf("the dispatcher's request now holds %v", object)
	}
}

func TestBackgroundResults(t *testing.T) {
	rule := newFixture(t, copies).set.Programs()[0].Rules[0]
	var response engine.Response
	addResults(&response, []engine.Result{
		{Rule: rule, Blocks: true, Message: "a"}, {Rule: rule, Warns: true, Message: "b"},
		{Rule: rule, Message: "c"}, {Rule: rule, Blocks: true, Message: "d"},
	})
	if response.Denial != "policy copies.rule: a; policy copies.rule: d" ||
		!cmp.Equal(response.Warnings, []string{"policy copies.rule: b"}) || len(response.Results) != 4 {
		t.Errorf("got %+v", response)
	}
}

func TestRoutes(t *testing.T) {
	for _, path := range []string{"/validate/fail", "/validate/ignore", "/mutate/fail", "/mutate/ignore/a", "/validate/fail/shop/owners"} {
		f := newFixture(t)
		if got := decode(t, send(f.handler(Options{}), newPost(path, review(ownedPod, "")))); !got.Allowed || f.path != path {
			t.Errorf("%s: got %v from the policies of %s", path, got, f.path)
		}
	}
}

func TestPolicySubmission(t *testing.T) {
	f := newFixture(t)
	f.exempts = func(context.Context) (bool, error) { return true, nil }
	h := f.handler(Options{})
	if got := decode(t, send(h, newPost("/policyvalidate", review(enforce, "")))); !got.Allowed {
		t.Errorf("a valid policy got %v", got.Result)
	}
	invalid := policy("invalid", "", `validate: {message: "{{ request.object.[ }}", deny: {}}`)
	got := decode(t, send(h, newPost("/policyvalidate", review(invalid, ""))))
	if got.Allowed || !strings.Contains(got.Result.Message, "spec.rules[0].validate.message") {
		t.Errorf("an invalid policy got %v", got)
	}
}

func TestAPlainVerdictKeepsAnyUID(t *testing.T) {
	for _, uid := range []string{"", "7d1c0a52-6b1e-4c57-9a0e-111100000000", `a"b`, `a\`, "a\nb", "é"} {
		w := httptest.NewRecorder()
		verdict{}.write(w, uid)
		if got := decode(t, w); string(got.UID) != uid || !got.Allowed {
			t.Errorf("got %v, want %q allowed", got, uid)
		}
	}
}

func FuzzVerdict(f *testing.F) {
	f.Add("42", "", "careful", []byte(`[{"op":"add","path":"/a","value":1}]`))
	f.Add(`"\`, "no\n\"é\"", "a\x00\u0085\tb\xff", []byte{})
	f.Add("\x7f", strings.Repeat("long ", 500), "\n", []byte{})
	f.Fuzz(func(t *testing.T, uid, denial, warning string, patch []byte) {
		w := httptest.NewRecorder()
		(&verdict{denial: denial, warnings: []string{warning, "last"}, patch: patch}).write(w, uid)
		got := decode(t, w)
		if utf8.ValidString(uid) && string(got.UID) != uid || got.Allowed != (denial == "") {
			t.Errorf("got %v", got)
		}
		if denial != "" && utf8.ValidString(denial) && got.Result.Message != denial {
			t.Errorf("got the denial %q", got.Result.Message)
		}
		if string(got.Patch) != string(patch) || (got.PatchType != nil) != (len(patch) > 0) {
			t.Errorf("got the patch %q of type %v", got.Patch, got.PatchType)
		}
		if len(got.Warnings) != 2 || strings.ContainsFunc(got.Warnings[0], unicode.IsControl) {
			t.Errorf("got the warnings %q", got.Warnings)
		}
	})
}

type hintNames []string

func (h *hintNames) Hint(request *engine.Request) { *h = append(*h, request.Ref().Name) }

func TestRepairAllowsAndHints(t *testing.T) {
	f, hints := newFixture(t, enforce), &hintNames{}
	h := NewHandler(Backend{Engine: f.engine, Policies: f, Filter: f, Dispatcher: f, Hints: hints}, Options{})
	for _, extra := range []string{"", `"dryRun":true,`} {
		if response := decode(t, send(h, newPost("/repair", review(strayPod, extra)))); !response.Allowed {
			t.Errorf("a hint was refused: %v", response)
		}
	}
	if len(*hints) != 1 || (*hints)[0] != "web" {
		t.Errorf("the hints are %q, want one for web and none for the dry run", *hints)
	}
}
