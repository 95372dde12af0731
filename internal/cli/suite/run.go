package suite

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// LeniencyHint follows each failure that only Options.Strict causes.
const LeniencyHint = "Kyverno's CLI lets this pass, and so does --strict=false."

// Options adjust a run.
type Options struct {
	Selector Selector
	// Strict fails each expectation that checked nothing.
	Strict bool
	// FetchTimeout bounds the download of each file that is named by URL.
	FetchTimeout time.Duration
	// Images reaches registries for the rules that verify images. With Registry, it
	// answers the lookups of image metadata too.
	Images   engine.Images
	Registry bool
}

// run is one run of one test.
type run struct {
	Options
	test   *Test
	report Report
	fetch  func(url string) ([]manifest.Document, error)

	cluster   *offline.Cluster
	evaluator offline.Evaluator
	resources []*unstructured.Unstructured
	payloads  []offline.Payload
	files     map[string]*objectFile
	subjects  map[admissionv1.Operation]*subjects
	// targetNames holds both names of each object that a rule could patch.
	targetNames map[string]bool
	warned      map[string]bool
	// suggestions counts the searches for a resource of a similar name.
	suggestions int
}

// subject is what an expectation can name: a resource or a payload with its
// evaluations, or a target with the results that patched it.
type subject struct {
	// object has only a name, for a payload.
	object      *unstructured.Unstructured
	evaluations []offline.Evaluation
	patches     []offline.Result
}

func (s *subject) isPayload() bool { return s.object.GetKind() == "" }

func (s *subject) isTarget() bool { return s.patches != nil }

// after returns the object that an evaluation is judged on. That of a
// MutatingPolicy is the object as all policies left it.
func (s *subject) after(evaluation *offline.Evaluation) *unstructured.Unstructured {
	if evaluation.Policy.Conventions().ComparesFinalObject {
		evaluation = &s.evaluations[len(s.evaluations)-1]
	}
	return cmp.Or(evaluation.Object, s.object)
}

// Selected reports whether a selector leaves any reason to run the test. One
// that did not load is always selected, since it may hold what the selector picks.
func (t *Test) Selected(selector Selector) bool {
	return t.fault != nil || selector == Selector{} || len(selector.pick(t.spec.Results)) > 0
}

// Run checks the selected expectations.
// If the test cannot be run, the report ends with a failed row that holds the error.
func (t *Test) Run(ctx context.Context, options Options) (Report, error) {
	logr.FromContextOrDiscard(ctx).V(1).Info("Running test", "name", t.name(), "file", t.source.Path)
	r := &run{
		Options:  options,
		test:     t,
		report:   Report{Name: t.name(), File: t.source.Path},
		fetch:    fetcher(ctx, &http.Client{Timeout: options.FetchTimeout}),
		cluster:  offline.NewCluster(),
		files:    map[string]*objectFile{},
		subjects: map[admissionv1.Operation]*subjects{},
		warned:   map[string]bool{},
	}
	r.note(t.warnings...)
	if t.fault != nil {
		r.add(Row{Line: t.source.Line}, Failed, reasonNotRun, t.fault.Error())
		return r.report, t.fault
	}
	if err := r.checkAll(ctx, options.Selector.pick(t.spec.Results)); err != nil {
		r.add(Row{Line: t.source.Line}, Failed, reasonNotRun, err.Error())
		return r.report, fmt.Errorf("%s: %w", t.source.Path, err)
	}
	return r.report, nil
}

func (r *run) checkAll(ctx context.Context, expectations []expectation) error {
	if err := r.load(ctx); err != nil {
		return err
	}
	if len(expectations) == 0 {
		r.unchecked(Row{Line: r.test.source.Line}, "the test has no results")
	}
	for i := range expectations {
		evaluated, err := r.evaluate(ctx, expectations[i].Operation)
		if err != nil {
			return err
		}
		r.check(&expectations[i], evaluated)
	}
	r.checkAllGenerated(expectations)
	return nil
}

// evaluate returns the resources as evaluated for an operation, the payloads, and the patched targets.
func (r *run) evaluate(ctx context.Context, operation admissionv1.Operation) (*subjects, error) {
	if evaluated, found := r.subjects[operation]; found {
		return evaluated, nil
	}
	evaluated := new(subjects)
	var targets []*subject
	byIdentity := map[string]*subject{}
	for _, resource := range r.resources {
		evaluations, err := r.evaluator.Evaluate(ctx, resource, operation)
		if err != nil {
			return nil, fmt.Errorf("evaluating %s: %w", identify(resource), err)
		}
		evaluated.add(&subject{object: resource, evaluations: evaluations})
		for _, evaluation := range evaluations {
			for _, result := range evaluation.Results {
				if result.Patched == nil {
					continue
				}
				target := byIdentity[identify(result.Patched)]
				if target == nil {
					target = &subject{object: result.Patched}
					byIdentity[identify(result.Patched)] = target
					targets = append(targets, target)
				}
				target.patches = append(target.patches, result)
			}
		}
	}
	for _, payload := range r.payloads {
		s := &subject{object: new(unstructured.Unstructured)}
		s.object.SetName(payload.Name)
		var err error
		if s.evaluations, err = r.evaluator.EvaluatePayload(ctx, payload); err != nil {
			return nil, fmt.Errorf("evaluating %s: %w", payload.Name, err)
		}
		evaluated.add(s)
	}
	evaluated.add(targets...)
	r.subjects[operation] = evaluated
	return evaluated, nil
}

func (r *run) add(row Row, verdict Verdict, reason, message string) {
	row.ID, row.Test, row.File = len(r.report.Rows)+1, r.report.Name, r.report.File
	row.Verdict, row.Reason, row.Message = verdict, reason, message
	r.report.Rows = append(r.report.Rows, row)
}

// unchecked records that something passes without having been checked. It reports
// whether that is tolerated; if not, it has added a failed row.
func (r *run) unchecked(row Row, format string, args ...any) (tolerated bool) {
	why := fmt.Sprintf(format, args...)
	if r.Strict {
		r.add(row, Failed, reasonUnchecked, why+"\n"+LeniencyHint)
		return false
	}
	before := len(r.report.Warnings)
	r.warn(row.Line, "checked nothing: %s", why)
	r.report.Unchecked += len(r.report.Warnings) - before
	return true
}

func (r *run) warn(line int, format string, args ...any) {
	r.note(fmt.Sprintf("%s:%d: %s", r.report.File, line, fmt.Sprintf(format, args...)))
}

// note adds the warnings that are new.
func (r *run) note(warnings ...string) {
	for _, warning := range warnings {
		if !r.warned[warning] {
			r.warned[warning] = true
			r.report.Warnings = append(r.report.Warnings, warning)
		}
	}
}
