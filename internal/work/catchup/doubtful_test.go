package catchup

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

// textPatch changes the field "text" of its one target.
type textPatch struct {
	target *unstructured.Unstructured
	change func(string) string
	err    error
}

func (p textPatch) EachTarget(visit func(engine.Target)) error {
	if p.err == nil {
		visit(engine.Target{Object: p.target})
	}
	return p.err
}

func (p textPatch) Patch(target engine.Target) (*unstructured.Unstructured, engine.Result) {
	patched := target.Object.DeepCopy()
	patched.Object["text"] = p.change(fmt.Sprint(patched.Object["text"]))
	return patched, engine.Result{Status: engine.Pass}
}

func TestAPatchIsInDoubtOnlyIfKyvernoMayHaveAppliedIt(t *testing.T) {
	appends := func(text string) string { return text + "x" }
	removes := func(text string) string { return text[1:] }
	sets := func(string) string { return "x" }
	wrote := func(manager string, second int, more string) string {
		return fmt.Sprintf(`{manager: %s, time: "2027-01-01T00:00:%02dZ"%s}`, manager, second, more)
	}
	decode := func(into any, format string, args ...any) {
		t.Helper()
		if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), into); err != nil {
			t.Fatal(err)
		}
	}
	// The request was made at second 10, and has the version 100.
	for name, test := range map[string]struct {
		change          func(string) string
		version         int
		writes, trigger string
		retries         int
		err             error
		want            bool
	}{
		"an append to a target that was written before":    {change: appends, version: 90, writes: wrote("alice", 9, "")},
		"one that was written since":                       {change: appends, version: 110, writes: wrote("any", 11, ""), want: true},
		"written in the same second, but before":           {change: appends, version: 99, writes: wrote("any", 10, "")},
		"written in the same second, and after":            {change: appends, version: 101, writes: wrote("any", 10, ""), want: true},
		"written by an attempt that then failed":           {change: appends, version: 99, writes: wrote("any", 10, ""), retries: 1, want: true},
		"only its status was written since":                {change: appends, version: 110, writes: wrote("any", 11, ", subresource: status")},
		"only Sluice wrote it since":                       {change: appends, version: 110, writes: wrote("sluice", 11, "")},
		"it is the trigger, as that was admitted":          {change: appends, version: 101, writes: wrote("alice", 10, ""), trigger: wrote("alice", 10, "")},
		"it is the trigger, and was written again":         {change: appends, version: 102, writes: wrote("alice", 10, "") + "," + wrote("any", 10, ""), trigger: wrote("alice", 10, ""), want: true},
		"it has no managedFields, and a later version":     {change: appends, version: 110, want: true},
		"it has no managedFields, and an earlier version":  {change: appends, version: 90},
		"a removal, which managedFields would not show":    {change: removes, version: 110, writes: wrote("alice", 9, ""), want: true},
		"a patch that can be repeated":                     {change: sets, version: 110, writes: wrote("any", 11, "")},
		"a target that does not exist":                     {err: apierrors.NewNotFound(schema.GroupResource{}, "log")},
		"a target that cannot be read, and so is in doubt": {err: errors.New("down"), want: true},
	} {
		request, target, trigger := &kyvernoRequest{}, &unstructured.Unstructured{}, &unstructured.Unstructured{}
		decode(request, `{metadata: {resourceVersion: "100", creationTimestamp: "2027-01-01T00:00:10Z"}, status: {state: Pending, retryCount: %d}}`, test.retries)
		decode(target, `{apiVersion: v1, kind: Log, metadata: {uid: t, resourceVersion: "%d", managedFields: [%s]}, text: abc}`, test.version, test.writes)
		decode(trigger, `{apiVersion: v1, kind: Log, metadata: {uid: t, managedFields: [%s]}}`, test.trigger)
		if got := request.mayRepeat(textPatch{target, test.change, test.err}, trigger); got != test.want {
			t.Errorf("%s: in doubt is %t, want %t", name, got, test.want)
		}
	}
}
