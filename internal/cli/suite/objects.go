package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/results/finding"
	"sluice.dev/sluice/pkg/engine"
)

// checkObject checks the result of any rule but a generate rule, and the object after it.
func (r *run) checkObject(e *expectation, got *unstructured.Unstructured, result offline.Result) {
	row := e.row(identify(got))
	path := cmp.Or(e.PatchedResources, e.GeneratedResource)
	if path == "" {
		r.checkStatus(e, row, result)
		return
	}
	expected := r.file(path)
	if expected.err != nil {
		r.add(row, Failed, reasonResource, expected.err.Error())
		return
	}
	switch want := expected.find(got); {
	case want != nil:
		r.compareObject(e, row, path, want, got, result)
	case e.FailOnMissingResources:
		r.add(row, Failed, reasonResource, fmt.Sprintf("%s has no %s", path, row.Resource))
	default:
		r.unchecked(row, "%s has no %s, so neither the object nor the result (%s) was compared", path, row.Resource, finding.Status(result.Result))
	}
}

func (r *run) compareObject(e *expectation, row Row, path string, want, got *unstructured.Unstructured, result offline.Result) {
	var err error
	row.Diff, err = difference(want, got)
	switch {
	case err != nil:
		r.add(row, Failed, reasonResource, err.Error())
	case row.Diff != "":
		message := fmt.Sprintf("%s differs from %s", identify(got), path)
		if result.Status != engine.Pass {
			message += fmt.Sprintf("; the result is %s: %s", finding.Status(result.Result), result.Message)
		}
		r.add(row, Failed, reasonDiff, message)
	default:
		r.checkStatus(e, row, result)
	}
}

// matchesPatched reports whether patchedResources, if given, holds the object as it is.
func (r *run) matchesPatched(e *expectation, got *unstructured.Unstructured) bool {
	return e.PatchedResources == "" || agrees(r.file(e.PatchedResources).find(got), got)
}

func (e *expectation) generatedFiles() []string {
	if len(e.GeneratedResources) == 0 && e.GeneratedResource != "" {
		return []string{e.GeneratedResource}
	}
	return e.GeneratedResources
}

// checkGenerated adds a row for each object that a generate rule made, or one for
// its status if it made none.
func (r *run) checkGenerated(e *expectation, row Row, evaluation *offline.Evaluation, result offline.Result) {
	files := e.generatedFiles()
	broken := slices.IndexFunc(evaluation.Results, func(other offline.Result) bool { return other.Err != nil })
	switch {
	case result.Status != engine.Pass:
	case broken >= 0:
		// Kyverno discards all that a policy generates if one of its rules fails.
		failed := evaluation.Results[broken]
		if (result.Err != nil || len(files) > 0) && !r.unchecked(row, "rule %s failed to generate for %s, so no object was compared: %v", failed.Rule.Name, row.Resource, failed.Err) {
			return
		}
	case len(result.Generated) > 0:
		for _, object := range result.Generated {
			r.checkGeneratedObject(e, object, result)
		}
		return
	case len(files) > 0:
		if !r.unchecked(row, "nothing was generated for %s, so %s was not compared", row.Resource, strings.Join(files, ", ")) {
			return
		}
	}
	r.checkStatus(e, row, result)
}

// checkGeneratedObject passes an object that any of the expected files holds.
func (r *run) checkGeneratedObject(e *expectation, got *unstructured.Unstructured, result offline.Result) {
	row, files := e.row(identify(got)), e.generatedFiles()
	if len(files) == 0 {
		r.checkStatus(e, row, result)
		return
	}
	var (
		want *unstructured.Unstructured
		from string
		why  = fmt.Sprintf("%s was generated, but is not in %s", row.Resource, strings.Join(files, ", "))
	)
	for _, path := range files {
		expected := r.file(path)
		if expected.err != nil {
			why = expected.err.Error()
		} else if candidate := expected.find(got); candidate != nil && (want == nil || agrees(candidate, got)) {
			want, from = candidate, path
		}
	}
	if want == nil {
		r.add(row, Failed, reasonResource, why)
		return
	}
	r.compareObject(e, row, from, want, got, result)
}

// checkAllGenerated finds the expected objects that nothing in the test generated.
// It looks at the whole test, because expectations may share a file.
func (r *run) checkAllGenerated(expectations []expectation) {
	generated := map[string]bool{}
	for _, evaluated := range r.subjects {
		for _, s := range evaluated.all {
			for _, evaluation := range s.evaluations {
				for _, result := range evaluation.Results {
					for _, object := range result.Generated {
						generated[identify(object)] = true
					}
				}
			}
		}
	}
	compared := map[int]bool{}
	for _, row := range r.report.Rows {
		compared[row.Line] = compared[row.Line] || generated[row.Resource]
	}
	checked := map[string]bool{}
	for i := range expectations {
		e := &expectations[i]
		// An expectation that compared no object has had its warning.
		if !compared[e.line] {
			continue
		}
		for _, path := range e.generatedFiles() {
			if !checked[path] {
				r.checkFileGenerated(e, path, generated)
			}
			checked[path] = true
		}
	}
}

func (r *run) checkFileGenerated(e *expectation, path string, generated map[string]bool) {
	expected := r.file(path)
	if expected.err != nil {
		r.unchecked(e.row(path), "%v", expected.err)
	}
	for _, want := range expected.objects {
		if !generated[identify(want)] {
			r.unchecked(e.row(identify(want)), "%s lists %s, which was not generated", path, identify(want))
		}
	}
}
