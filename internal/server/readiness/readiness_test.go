package readiness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// world is all that a Judge sees and says.
type world struct {
	entry    policycache.Entry
	coverage webhookconfig.Coverage
	lagging  error
	reports  []string

	Cluster
	// granted holds "VERB RESOURCE NAMESPACE".
	granted []string
	askErr  error
	asked   int
}

func (w *world) Snapshot() *policycache.Snapshot   { return policycache.NewSnapshot(w.entry) }
func (w *world) Coverage() *webhookconfig.Coverage { return &w.coverage }
func (w *world) Loaded(_, _ string) error          { return w.lagging }
func (w *world) Subscribe() <-chan struct{}        { return nil }

func (w *world) SetCondition(_ engine.Key, _ types.UID, c metav1.Condition) {
	w.reports = append(w.reports, fmt.Sprintf("%d %s %s %s", c.ObservedGeneration, c.Status, c.Reason, c.Message))
}

func (w *world) RemoveCondition(_ engine.Key, _ types.UID, conditionType string) {
	w.reports = append(w.reports, "no "+conditionType)
}

func (w *world) May(_ context.Context, what authorizationv1.ResourceAttributes) (authorizationv1.SubjectAccessReviewStatus, error) {
	w.asked++
	return authorizationv1.SubjectAccessReviewStatus{Allowed: slices.Contains(w.granted, what.Verb+" "+what.Resource+" "+what.Namespace)}, w.askErr
}

func TestAPolicysLife(t *testing.T) {
	now := time.Unix(0, 0)
	w := &world{entry: policycache.Entry{Generation: 1, Program: &engine.Program{}}}
	judge := New(w, w, w, w, w, Options{Settle: time.Second, Timeout: time.Minute})
	cover := func() {
		w.coverage = webhookconfig.Coverage{Since: map[*engine.Program]time.Time{w.entry.Program: now}}
	}
	edit := func() { w.entry.Generation, w.entry.Program = w.entry.Generation+1, &engine.Program{} }
	pass := func(d time.Duration) func() { return func() { now = now.Add(d) } }

	var known map[engine.Key]*policyState
	for _, step := range []struct {
		name   string
		change func()
		report string
		wait   time.Duration
	}{
		{"silent while unregistered", pass(0), "", time.Minute},
		{"silent while settling", cover, "", time.Second},
		{"Ready once settled", pass(time.Second), "1 True Succeeded Ready", 0},
		{"a new replica changes nothing", func() { w.lagging = errors.New("b lags") }, "", 0},
		{"an edit waits for that replica", func() { edit(); cover() }, "", time.Minute},
		{"a long wait is explained", pass(time.Minute), "2 False Failed b lags", 0},
		{"only once", pass(time.Minute), "", 0},
		{"Ready when it catches up", func() { w.lagging = nil }, "2 True Succeeded Ready", 0},
		{"no longer once its webhook is gone", func() {
			w.coverage = webhookconfig.Coverage{Refused: map[*engine.Program]error{w.entry.Program: errors.New("deleted")}}
		}, "2 False Failed deleted", 0},
		{"a restored webhook settles too", cover, "", time.Second},
		{"and then counts", pass(time.Second), "2 True Succeeded Ready", 0},
		{"an older generation's webhook is not enough", func() { edit(); w.coverage.Err = errors.New("forbidden") }, "", time.Minute},
		{"a failure to register is explained", pass(time.Minute), "3 False Failed the webhooks are not registered: forbidden", 0},
		{"a refused webhook is reported at once", func() {
			edit()
			w.coverage.Refused = map[*engine.Program]error{w.entry.Program: errors.New("bad CEL")}
		}, "4 False Failed bad CEL", 0},
		{"so is a compile error", func() { edit(); w.entry.Program, w.entry.Err = nil, errors.New("spec.x") }, "5 False Failed spec.x", 0},
	} {
		step.change()
		w.reports = nil
		var wait time.Duration
		known, wait = judge.reconcile(t.Context(), known, now)
		if diff := cmp.Diff(step.report, strings.Join(w.reports, "\n")); diff != "" || wait != step.wait {
			t.Fatalf("%s: waits %s\n%s", step.name, wait, diff)
		}
	}
}

func TestTheConditionsOfACELPolicy(t *testing.T) {
	now := time.Unix(0, 0)
	w := &world{entry: policycache.Entry{Key: engine.Key{Kind: "NamespacedValidatingPolicy", Namespace: "shop"}}, granted: []string{"get secrets ", "list secrets shop"}}
	judge := New(w, w, w, w, w, Options{Timeout: time.Minute, RightsInterval: time.Minute})
	edit := func(on bool) func() {
		return func() {
			policy := &unstructured.Unstructured{}
			err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: policies.kyverno.io/v1, kind: NamespacedValidatingPolicy, metadata: {name: p, namespace: shop},
				spec: {evaluation: {admission: {enabled: %[1]t}, background: {enabled: %[1]t}}, validations: [{expression: "true"}], matchConstraints: {
				resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets, secrets/status]}]}}}`, on), &policy.Object)
			if err == nil {
				w.entry.Program, err = engine.New(nil, engine.Options{}).Compile(policy)
			}
			if err != nil {
				t.Fatal(err)
			}
			w.entry.Generation++
			w.coverage.Since = map[*engine.Program]time.Time{w.entry.Program: now}
		}
	}
	var known map[engine.Key]*policyState
	for _, step := range []struct {
		name    string
		change  func()
		reports []string
		asked   int
		wait    time.Duration
	}{
		{"a missing right is named", edit(true), []string{
			"1 True Succeeded Webhook configured.",
			"1 False Failed Policy is not ready for reporting, missing permissions: watch /v1, Resource=secrets: .",
		}, 5, time.Second},
		{"answers are kept", func() {}, nil, 0, time.Second},
		{"refusals are checked ever less often", func() { now = now.Add(time.Second) }, nil, 3, 2 * time.Second},
		{"no answer is no news", func() { now, w.askErr = now.Add(2*time.Second), errors.New("timeout") }, nil, 1, time.Second},
		{"a grant is noticed", func() {
			now, w.askErr, w.granted = now.Add(time.Second), nil, append(w.granted, "list secrets ", "watch secrets ")
		},
			[]string{"1 True Succeeded Policy is ready for reporting."}, 2, 56 * time.Second},
		{"neither admission nor scans", edit(false), []string{
			"no WebhookConfigured", "2 True Succeeded Background scanning disabled; reporting permissions not required.",
		}, 0, 0},
		{"a compile error is explained", func() { w.entry.Generation, w.entry.Program, w.entry.Err = 3, nil, errors.New("spec.x") }, []string{
			"3 False Failed Policy is not configured in the webhook: spec.x", "no RBACPermissionsGranted",
		}, 0, 0},
	} {
		step.change()
		w.reports, w.asked = nil, 0
		var wait time.Duration
		known, wait = judge.reconcile(t.Context(), known, now)
		if diff := cmp.Diff(step.reports, w.reports); diff != "" || wait != step.wait || w.asked != step.asked {
			t.Fatalf("%s: asks %d times, and waits %s\n%s", step.name, w.asked, wait, diff)
		}
	}
}
