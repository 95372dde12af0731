package background

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/background/internal/inventory"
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
