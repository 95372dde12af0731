package apply

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/policy/spool"
	"sluice.dev/sluice/internal/results/finding"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// Reports gather results: one report for all cluster-wide policies, and one for
// each namespaced policy. Each result is encoded as it is added, and kept compressed.
type Reports struct {
	// JSON chooses JSON over YAML.
	JSON bool

	all  []*report
	yaml resultEncoder
}

type report struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	// Results stays empty, and marks the place of the encoded ones.
	Results []struct{}       `json:"results"`
	Summary wgpolicy.Summary `json:"summary"`

	encoded spool.Spool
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
		Results:  []struct{}{},
	})
	return r.all[position]
}

// Add adds the results of an outcome to their reports. Source names the tool that made them.
func (r *Reports) Add(job *Job, outcome Outcome, source string) error {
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
			encoded, err := r.encode(&found)
			if err != nil {
				return fmt.Errorf("encode a result for %s: %w", Path(o), err)
			}
			into := r.of(e.Policy.Key.Namespace, e.Policy.Key.Name)
			into.encoded.Add(encoded)
			into.Summary.Add(found.Result)
		}
	}
	return nil
}

func (r *Reports) encode(result *wgpolicy.Result) ([]byte, error) {
	if r.JSON {
		return json.Marshal(result)
	}
	return r.yaml.encode(*result)
}

// Write writes the reports, or an empty one, so that there is always something to parse.
func (r *Reports) Write(w io.Writer) error {
	if len(r.all) == 0 {
		r.of("", "")
	}
	write := r.writeYAML
	if r.JSON {
		write = r.writeJSON
	}
	out := bufio.NewWriter(w) // it keeps a write error until it is flushed
	if err := write(out); err != nil {
		return err
	}
	return out.Flush()
}

// writeYAML writes each report as a document.
func (r *Reports) writeYAML(out *bufio.Writer) error {
	for i, one := range r.all {
		if i > 0 {
			_, _ = out.WriteString("---\n")
		}
		document, err := yaml.Marshal(one)
		if err != nil {
			return err
		}
		if one.encoded.Len() > 0 {
			before, after, _ := bytes.Cut(document, []byte("\nresults: []\n"))
			_, _ = fmt.Fprintf(out, "%s\nresults:\n", before)
			for _, result := range one.encoded.All() {
				_, _ = out.Write(result)
			}
			document = after
		}
		_, _ = out.Write(document)
	}
	return nil
}

// writeJSON writes one value: the report, or a List if there are several.
func (r *Reports) writeJSON(out *bufio.Writer) error {
	const step = "  "
	var whole any = r.all[0]
	indent := step // of the key results
	if len(r.all) > 1 {
		whole = map[string]any{"apiVersion": "v1", "kind": "List", "items": r.all}
		indent += step + step
	}
	rest, err := json.MarshalIndent(whole, "", step)
	if err != nil {
		return err
	}
	const opening = `"results": [`
	var indented bytes.Buffer
	for _, one := range r.all {
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(opening))
		_, _ = fmt.Fprintf(out, "%s%s", before, opening)
		for i, result := range one.encoded.All() {
			indented.Reset()
			if err := json.Indent(&indented, result, indent+step, step); err != nil {
				return err
			}
			after := ","
			if i == one.encoded.Len()-1 {
				after = "\n" + indent
			}
			_, _ = fmt.Fprintf(out, "\n%s%s%s", indent+step, indented.Bytes(), after)
		}
	}
	_, _ = fmt.Fprintf(out, "%s\n", rest)
	return nil
}
