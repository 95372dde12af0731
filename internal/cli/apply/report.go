package apply

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/results/finding"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// Reports gather results: one report for all cluster-wide policies, and one for
// each namespaced policy. The zero value is empty.
type Reports struct{ all []*report }

type report struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Results         []wgpolicy.Result `json:"results"`
	Summary         wgpolicy.Summary  `json:"summary"`
}

// of returns the report for a policy.
func (r *Reports) of(namespace, name string) *report {
	kind, position := "PolicyReport", len(r.all)
	if namespace == "" {
		kind, name, position = "ClusterReport", "merged", 0
	}
	for _, existing := range r.all {
		if existing.Metadata.Namespace == namespace && existing.Metadata.Name == name {
			return existing
		}
	}
	r.all = slices.Insert(r.all, position, &report{
		TypeMeta: metav1.TypeMeta{APIVersion: "openreports.io/v1alpha1", Kind: kind},
		Metadata: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Results:  []wgpolicy.Result{},
	})
	return r.all[position]
}

// Add adds the results of an outcome to their reports. Source names the tool that made them.
func (r *Reports) Add(job *Job, outcome Outcome, source string) {
	now, o := time.Now(), outcome.Resource
	subject := []corev1.ObjectReference{{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID()}}
	for _, e := range outcome.Evaluations {
		for _, result := range e.Results {
			found := finding.New(result.Result, source, now)
			found.Result, found.Resources = job.Status(result), subject
			if e.Policy.Native != nil {
				found.Source = e.Policy.Key.Kind
			}
			if len(result.Generated) > 0 {
				found.Properties[finding.GeneratedResources] = finding.Objects(result.Generated...)
			}
			if result.Patched != nil {
				found.Properties[finding.PatchedTarget] = finding.Objects(result.Patched)
			}
			into := r.of(e.Policy.Key.Namespace, e.Policy.Key.Name)
			into.Results = append(into.Results, found)
			into.Summary.Add(found.Result)
		}
	}
}

// nonEmpty returns the reports, or an empty one, so that there is always something to parse.
func (r *Reports) nonEmpty() []*report {
	if len(r.all) == 0 {
		return []*report{new(Reports).of("", "")}
	}
	return r.all
}

// YAML encodes each report as a document.
func (r *Reports) YAML() ([]byte, error) {
	var documents [][]byte
	for _, one := range r.nonEmpty() {
		document, err := yaml.Marshal(one)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// JSON encodes one value: the report, or a List if there are several.
func (r *Reports) JSON() ([]byte, error) {
	all := r.nonEmpty()
	var whole any = all[0]
	if len(all) > 1 {
		whole = map[string]any{"apiVersion": "v1", "kind": "List", "items": all}
	}
	encoded, err := json.MarshalIndent(whole, "", "  ")
	return append(encoded, '\n'), err
}
