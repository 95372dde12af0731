package background

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

func TestExplainKeepsItsAdviceWithinAnEvent(t *testing.T) {
	for cause, want := range map[string]string{
		`namespaces "shop" not found`:                                                         "Create the namespace shop",
		`no matches for kind "Widget" in version "acme.io/v1"`:                                "Install the CRD of Widget",
		`User "s" cannot update resource "nodes/status" in API group "" at the cluster scope`: `{apiGroups: [""], resources: ["nodes/status"], verbs: [update]}`,
	} {
		got := explain(errors.New(cause + strings.Repeat("\nand more", 500)))
		if !strings.Contains(got, want) || len(got) > messageBytes || len(lacksIn(got)) != 1 {
			t.Errorf("%s: got %d bytes, want %q and one lack in %s", cause, len(got), want, got)
		}
	}
}

func TestTheConditionIsBoundedAndStable(t *testing.T) {
	var failures []failure
	for i := range 500 {
		failures = append(failures, failure{key: inventory.Key{Kind: "Namespace", Name: fmt.Sprint(i)}, message: strings.Repeat("x", messageBytes)})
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
		failures[i].message = "other words"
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
		m := monitor{term: &term{Controller: &Controller{deps: Dependencies{Conditions: conditions}, options: Options{HealthDelay: 10 * time.Second}}}}
		var last report
		for _, want := range []int{0, 0, 1, 1} {
			if last = m.publish(policycache.Entry{}, []failure{{message: "no"}}, last); conditions.count != want {
				t.Fatalf("after %v the condition was set %d times, want %d", time.Since(last.since), conditions.count, want)
			}
			time.Sleep(5 * time.Second)
		}
	})
}
