package strict

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type named struct {
	Name string `json:"name"`
}

type sample struct {
	named
	Pattern json.RawMessage   `json:"pattern,omitempty"`
	Count   *int8             `json:"count"`
	Labels  map[string]string `json:"labels"`
	Items   []sample          `json:"items"`
	When    *time.Time        `json:"when"`
}

func TestDecode(t *testing.T) {
	for name, test := range map[string]struct {
		text    string
		options Options
		want    []string
	}{
		"clean":        {text: `{"name":"n","pattern":{"x":[1]},"count": 3,"labels":null,"when" : "2020-01-01T00:00:00Z"}`},
		"misspelt":     {text: `{"items":[{},{"patern":{"a":1}}],"name":"n"}`, want: []string{`spec.items[1].patern: Forbidden: unknown field, did you mean "pattern"?`}},
		"far from all": {text: `{"zebra":1,"name":"n"}`, want: []string{`spec.zebra: Forbidden: unknown field`}},
		"wrong case":   {text: `{"Count":1,"name":"n"}`, want: []string{`spec.Count: Forbidden: unknown field, did you mean "count"?`}},
		"any case":     {text: `{"NAME":"n"}`, options: Options{IgnoreCase: true}},
		"repeated in another case": {
			text: `{"name":"m","Name":"n"}`, options: Options{IgnoreCase: true}, want: []string{`spec.Name: Duplicate value: "Name"`},
		},
		"repeated in free form": {text: `{"pattern":{"a":1,"a":2},"name":"n"}`, want: []string{`spec.pattern.a: Duplicate value: "a"`}},
		"every wrong type": {text: `{"labels":{"a/b":true},"items":{"x":[]},"count":300,"name":"n"}`, want: []string{
			`spec.labels[a/b]: Invalid value: must be a string, not a boolean`,
			`spec.items: Invalid value: must be a list, not an object`,
			`spec.count: Invalid value: 300 does not fit the type int8`,
		}},
		"refused by its type": {text: `{"name":"n","when":1}`, want: []string{`spec.when: Invalid value: Time.UnmarshalJSON: input is not a JSON string`}},
	} {
		t.Run(name, func(t *testing.T) {
			var into sample
			var got []string
			for _, err := range Decode([]byte(test.text), &into, field.NewPath("spec"), test.options) {
				got = append(got, err.Error())
			}
			if diff := cmp.Diff(test.want, got); diff != "" || into.Name != "n" {
				t.Errorf("name = %q, want n; mistakes (-want +got):\n%s", into.Name, diff)
			}
		})
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"kinds", "name", "names", "namespaces", "validationFailureAction"}
	for word, want := range map[string]string{
		"kind": "kinds", "anme": "name", "namespace": "namespaces", "NAMES": "names",
		"failureAction": "validationFailureAction", "selector": "", "": "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"items":[{"count":1.5}],"x":{}}`, `{"name":`, `[]`, ``, `{"pattern":[{}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		errs := Decode(raw, new(sample), nil, Options{IgnoreCase: true})
		if err := json.Unmarshal(raw, new(sample)); err != nil && len(errs) == 0 {
			t.Errorf("accepted %q despite: %v", raw, err)
		}
	})
}
