package apply

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

func TestReportsAreWrittenAsIfEncodedWhole(t *testing.T) {
	var results []wgpolicy.Result
	for _, text := range []string{"web", "", "a\n  result: pass\n\n", "\nresults: []\n", `"results": [`, strings.Repeat("long words ", 30), "true"} {
		results = append(results, wgpolicy.Result{
			Policy: "p", Result: wgpolicy.Fail, Message: text, Properties: map[string]string{"result": text},
			Resources: []corev1.ObjectReference{{Kind: "Pod", Name: text}},
		})
	}
	for _, namespaces := range [][]string{{""}, {"", "shop"}} {
		for _, asJSON := range []bool{false, true} {
			reports := Reports{JSON: asJSON}
			var wholes []any
			var documents []string
			for _, namespace := range namespaces {
				one := reports.of(namespace, "p")
				for i := range results {
					encoded, err := reports.encode(&results[i])
					must(t, err)
					one.encoded.Add(encoded)
				}
				whole := struct {
					metav1.TypeMeta
					Metadata metav1.ObjectMeta `json:"metadata"`
					Results  []wgpolicy.Result `json:"results"`
					Summary  wgpolicy.Summary  `json:"summary"`
				}{one.TypeMeta, one.Metadata, results, one.Summary}
				document, err := yaml.Marshal(whole)
				must(t, err)
				wholes, documents = append(wholes, whole), append(documents, string(document))
			}
			want := strings.Join(documents, "---\n")
			if asJSON {
				whole := wholes[0]
				if len(wholes) > 1 {
					whole = map[string]any{"apiVersion": "v1", "kind": "List", "items": wholes}
				}
				encoded, err := json.MarshalIndent(whole, "", "  ")
				must(t, err)
				want = string(encoded) + "\n"
			}
			var got bytes.Buffer
			must(t, reports.Write(&got))
			if got.String() != want {
				t.Errorf("got\n%s\nwant\n%s", &got, want)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
