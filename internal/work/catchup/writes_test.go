package catchup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/work/hint"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

func TestWritesOf(t *testing.T) {
	type entries = []metav1.ManagedFieldsEntry
	by := func(manager string, at int64) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: second(at)}}
	}
	status := by("controller", 20)
	status.Subresource = "status"
	generated := map[string]string{hint.GeneratedLabel: "p"}
	for name, c := range map[string]struct {
		managed             entries
		labels, annotations map[string]string
		want                string
	}{
		"no managed fields":            {want: "CREATE@10"},
		"only created":                 {managed: entries{by("kubectl", 10)}, want: "CREATE@10"},
		"fields dated before creation": {managed: entries{by("kubectl", 9)}, want: "CREATE@10"},
		"updated":                      {managed: entries{by("kubectl", 15)}, want: "CREATE@10 UPDATE@15"},
		"updated by several":           {managed: entries{by("helm", 17), by("kubectl", 15)}, want: "CREATE@10 UPDATE@17"},
		"updated in the same second":   {managed: entries{by("kubectl", 10), by("helm", 10)}, want: "CREATE@10 UPDATE@10"},
		"status is no update":          {managed: entries{by("kubectl", 10), status}, want: "CREATE@10"},
		"patched by Sluice":            {managed: entries{by("kubectl", 10), by("sluice", 10)}, want: "CREATE@10 own-UPDATE@10"},
		"generated":                    {managed: entries{by("sluice", 10)}, labels: generated, want: "own-CREATE@10"},
		"generated and synchronized":   {managed: entries{by("kyverno-generate", 12)}, labels: generated, want: "own-CREATE@10 own-UPDATE@12"},
		"generated and edited":         {managed: entries{by("sluice", 10), by("kubectl", 12)}, labels: generated, want: "own-CREATE@10 UPDATE@12"},
		"a copy of a generated object": {managed: entries{by("kubectl", 10)}, labels: generated, want: "CREATE@10"},
		"overwritten by a rule": {
			managed: entries{by("sluice", 12)}, labels: generated, annotations: map[string]string{sluicev1.AnnotationPreexisting: "true"},
			want: "CREATE@10 own-UPDATE@12",
		},
	} {
		var got []string
		for _, w := range writesOf(&metav1.ObjectMeta{
			CreationTimestamp: metav1.NewTime(second(10)), ManagedFields: c.managed, Labels: c.labels, Annotations: c.annotations,
		}) {
			text := fmt.Sprintf("%s@%d", w.operation, w.at.Unix())
			if w.own {
				text = "own-" + text
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEvidenceOfUpdateRequests(t *testing.T) {
	const create, update = admissionv1.Create, admissionv1.Update
	for name, c := range map[string]struct {
		recorded, written admissionv1.Operation
		// admitted is in milliseconds after the write.
		admitted   time.Duration
		oldVersion string
		state      sluicev1.State
		want       bool
	}{
		"a pending creation":                {recorded: create, written: create, want: true},
		"a completed creation":              {recorded: create, written: create, state: sluicev1.Completed, want: true},
		"failed work is still tried":        {recorded: create, written: create, state: sluicev1.Failed, want: true},
		"skipped work did nothing":          {recorded: update, written: update, state: sluicev1.Skipped},
		"an update is not the creation":     {recorded: update, written: create, admitted: 5000},
		"the same update":                   {recorded: update, written: update, admitted: 400, want: true},
		"by a clock that is slightly slow":  {recorded: update, written: update, admitted: -100, want: true},
		"an earlier update":                 {recorded: update, written: update, admitted: -1000},
		"a later update that is not stored": {recorded: update, written: update, admitted: 5000, oldVersion: "7"},
		"a creation caught up afterwards":   {recorded: create, written: update, admitted: 5000, want: true},
	} {
		request := &sluicev1.UpdateRequest{Spec: sluicev1.UpdateRequestSpec{
			Policy: sluicev1.PolicyReference{UID: "p"},
			Triggers: []sluicev1.Trigger{{
				ObjectReference: sluicev1.ObjectReference{UID: "t"}, Rules: []string{"r"}, Operation: c.recorded,
				AdmittedAt: metav1.NewMicroTime(second(10).Add(c.admitted * time.Millisecond)), OldResourceVersion: c.oldVersion,
			}},
		}}
		if c.state != "" {
			request.Status.Triggers = []sluicev1.TriggerStatus{{State: c.state}}
		}
		known, w := handledWork{}, write{operation: c.written, at: second(10)}
		known.add(request)
		if got := known.covers(ruleTrigger{"p", "r", "t"}, w, "7"); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
		for _, other := range []ruleTrigger{{"other", "r", "t"}, {"p", "other", "t"}, {"p", "r", "other"}} {
			if known.covers(other, w, "7") {
				t.Errorf("%s: it also covers %v", name, other)
			}
		}
	}
}

func TestEvidenceOfInventories(t *testing.T) {
	type objects = []sluicev1.InventoryEntry
	rules, mine := []sluicev1.InventoryRule{{Name: "r"}}, sluicev1.ObjectReference{UID: "t"}
	for name, c := range map[string]struct {
		spec sluicev1.InventorySpec
		want bool
	}{
		"an object of the trigger":  {sluicev1.InventorySpec{Objects: objects{{Rule: "r", TriggerUID: "t"}}}, true},
		"a rule that made nothing":  {sluicev1.InventorySpec{Trigger: mine, Rules: rules}, true},
		"another rule":              {sluicev1.InventorySpec{Trigger: mine, Objects: objects{{Rule: "other", TriggerUID: "t"}}}, false},
		"a namesake's inventory":    {sluicev1.InventorySpec{Trigger: sluicev1.ObjectReference{UID: "old"}, Rules: rules}, false},
		"inherited from a namesake": {sluicev1.InventorySpec{Trigger: mine, Rules: rules, Objects: objects{{Rule: "r", TriggerUID: "old"}}}, false},
	} {
		if got := inventoryShowsRun(&c.spec, "r", "t"); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestOnlyWritesAfterARuleCount(t *testing.T) {
	origin := Origin{Time: second(10), Version: "50"}
	for name, c := range map[string]struct {
		created     int64
		version     string
		subresource string
		want        bool
	}{
		"a second before":                 {created: 9, version: "60"},
		"a second after":                  {created: 11, version: "60", want: true},
		"earlier in the same second":      {created: 10, version: "9"},
		"later in the same second":        {created: 10, version: "100", want: true},
		"the version is that of a status": {created: 10, version: "100", subresource: "status"},
	} {
		created := metav1.NewTime(second(c.created))
		writes := writesOf(&metav1.ObjectMeta{
			CreationTimestamp: created, ResourceVersion: c.version,
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "kubectl", Time: &created, Subresource: c.subresource}},
		})
		if got := origin.precedes(writes[0]); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestANewRuleMissesOnlyWhatCameBeforeItWasInForce(t *testing.T) {
	origin := Origin{Time: second(10), Version: "50", InForce: second(11).Add(time.Second / 2)}
	for name, c := range map[string]struct {
		write write
		want  bool
	}{
		"before the rule":             {write{at: second(10), version: "40"}, false},
		"just after the rule":         {write{at: second(10), version: "60"}, true},
		"as it came into force":       {write{at: second(11)}, true},
		"once it was in force":        {write{at: second(12)}, false},
		"an object that has moved on": {write{at: second(11), overwritten: true}, false},
	} {
		if got := origin.mayHaveMissed(c.write); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
