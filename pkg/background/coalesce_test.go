package background

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
)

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
