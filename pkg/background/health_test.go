package background

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

func TestExplainKeepsItsAdviceWithinAnEvent(t *testing.T) {
	refusal := errors.New(`User "s" cannot update resource "nodes/status" in API group "" at the cluster scope`)
	for want, cause := range map[string]error{
		"Create the namespace shop":                                       apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop"),
		"Install the CRD of Widget":                                       &meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: "acme.io", Kind: "Widget"}},
		`{apiGroups: [""], resources: ["nodes/status"], verbs: [update]}`: apierrors.NewForbidden(schema.GroupResource{Resource: "nodes"}, "n", refusal),
	} {
		got := explain(fmt.Errorf("%w%s", cause, strings.Repeat("\nand more", 500)))
		if !strings.Contains(got, want) || len(got) > messageBytes-policyNameBytes {
			t.Errorf("%s: got %d bytes, want %q in %s", cause, len(got), want, got)
		}
	}
}

func TestTheConditionIsBoundedAndStable(t *testing.T) {
	var failures []requests.Failure
	for i := range 500 {
		failures = append(failures, requests.Failure{Key: inventory.Key{Kind: "Namespace", Name: fmt.Sprint(i)}, Message: strings.Repeat("x", messageBytes)})
	}
	_, gist, message := describe(slices.Clone(failures))
	if len(message) > 4096 || !strings.HasSuffix(message, "497 more triggers is failing") {
		t.Errorf("got %d bytes: %s", len(message), message)
	}
	slices.Reverse(failures)
	if _, _, again := describe(slices.Clone(failures)); again != message {
		t.Error("the order of failures changes the message")
	}
	for i := range failures {
		failures[i].Message = "other words"
	}
	if _, again, _ := describe(failures); again != gist {
		t.Error("the wording of errors changes the gist")
	}
}

type setConditions struct {
	Conditions
	count int
}

func (c *setConditions) SetCondition(engine.Key, types.UID, metav1.Condition) { c.count++ }

func TestOnlyALastingFailureGetsACondition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a fake clock
		conditions := &setConditions{}
		m := monitor{conditions: conditions, options: Options{HealthDelay: 10 * time.Second}}
		var last failingPolicy
		for _, want := range []int{0, 0, 1, 1} {
			last = m.publish(policycache.Entry{}, []requests.Failure{{Message: "no"}}, last)
			if conditions.count != want {
				t.Fatalf("after %v the condition was set %d times, want %d", time.Since(last.since), conditions.count, want)
			}
			time.Sleep(5 * time.Second)
		}
	})
}
