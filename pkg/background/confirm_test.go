package background

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

func TestConfirm(t *testing.T) {
	object := func(uid types.UID, version string, deleted *metav1.Time) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		o.SetUID(uid)
		o.SetResourceVersion(version)
		o.SetDeletionTimestamp(deleted)
		return o
	}
	now := metav1.Now()
	for name, c := range map[string]struct {
		stored *unstructured.Unstructured
		want   [3]verdict // for CREATE, UPDATE and DELETE
	}{
		"absent":      {nil, [3]verdict{unconfirmed, outlived, confirmed}},
		"a namesake":  {object("other", "1", nil), [3]verdict{unconfirmed, outlived, confirmed}},
		"unchanged":   {object("it", "1", nil), [3]verdict{confirmed, unconfirmed, unconfirmed}},
		"changed":     {object("it", "2", nil), [3]verdict{confirmed, confirmed, unconfirmed}},
		"terminating": {object("it", "2", &now), [3]verdict{confirmed, confirmed, confirmed}},
	} {
		for i, operation := range []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete} {
			trigger := &sluicev1.Trigger{Operation: operation, OldResourceVersion: "1"}
			trigger.UID = "it"
			if got := confirm(trigger, c.stored); got != c.want[i] {
				t.Errorf("%s, %s: got verdict %d, want %d", name, operation, got, c.want[i])
			}
			if trigger.Unstored = true; confirm(trigger, c.stored) != confirmed {
				t.Errorf("%s, %s: an unstored trigger waits to be confirmed", name, operation)
			}
		}
	}
}

func TestAnotherWriteConfirmsNoRefusedUpdate(t *testing.T) {
	service := func(version, tier string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{
			"uid": "it", "resourceVersion": version, "labels": map[string]any{"tier": tier},
		}}}
	}
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Update, OldObject: service("1", "free"), Object: service("1", "gold")})
	if err != nil {
		t.Fatal(err)
	}
	trigger := &sluicev1.Trigger{
		ObjectReference: sluicev1.ObjectReference(request.Ref()),
		Operation:       admissionv1.Update, OldResourceVersion: "1", Change: request.Change(),
	}
	for stored, want := range map[*unstructured.Unstructured]verdict{
		service("1", "free"): unconfirmed,
		service("2", "free"): overtaken,
		service("2", "gold"): confirmed,
	} {
		if got := confirm(trigger, stored); got != want {
			t.Errorf("got verdict %d for %v, want %d", got, stored, want)
		}
	}
}

func TestCoalesce(t *testing.T) {
	// An item is an operation, and then rules to fire or, after a dash, to retract.
	for name, c := range map[string]struct {
		items []string
		want  string
	}{
		"the newest update wins":            {[]string{"UPDATE a", "UPDATE a", "UPDATE a"}, "a@2"},
		"rule by rule":                      {[]string{"UPDATE a b", "UPDATE a"}, "b@0 a@1"},
		"other operations stay":             {[]string{"CREATE a", "UPDATE a"}, "a@0 a@1"},
		"unless they failed":                {[]string{"CREATE a failed", "UPDATE a"}, "a@1"},
		"a render never hides a retraction": {[]string{"UPDATE -a", "UPDATE a"}, "-a@0 a@1"},
		"a namesake is another trigger":     {[]string{"DELETE -a", "DELETE -a namesake"}, "-a@0 -a@1"},
		"a retry omits what is done":        {[]string{"CREATE a done b failed"}, "b@0"},
	} {
		var items []*itemResult
		position := map[*requests.Item]string{}
		for i, text := range c.items {
			words := strings.Fields(text)
			item := &requests.Item{Trigger: &sluicev1.Trigger{Operation: admissionv1.Operation(words[0])}}
			for n, word := range words[1:] {
				switch {
				case word == "failed":
					item.Status.State = sluicev1.Failed
				case word == "done":
					item.Status.Progress = []sluicev1.RuleProgress{{Rule: words[n], Done: true}}
				case word == "namesake":
					item.Trigger.UID = "other"
				case word[0] == '-':
					item.Trigger.Retract = append(item.Trigger.Retract, word[1:])
				default:
					item.Trigger.Rules = append(item.Trigger.Rules, word)
				}
			}
			items, position[item] = append(items, newItemResult(item)), string(rune('0'+i))
		}
		var got []string
		for _, j := range coalesce(items) {
			if !j.superseded {
				got = append(got, map[bool]string{true: "-"}[j.retract]+j.rule+"@"+position[j.result.item])
			}
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
