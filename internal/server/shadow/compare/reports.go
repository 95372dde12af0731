package compare

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/results/reportapi"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// reportDelays are the times after a review at which Kyverno's report is looked
// for. Kyverno takes 10 to 40 seconds to write one.
var reportDelays = []time.Duration{4 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute}

// compareReport compares the violations of an object that was created with those in Kyverno's
// report, and reports whether it is finished. Updates are left out, because a report holds
// only the latest results, and a scan judges every object as if it were being created.
func (s *session) compareReport(ctx context.Context, r *review) (finished bool) {
	reported := s.readReport(ctx, r)
	differing := map[ruleKey]Difference{}
	for rule, violated := range reported {
		if violated && !r.outcomes[rule].violated {
			differing[rule] = KyvernoReports
		} else if !violated && r.outcomes[rule].violated {
			differing[rule] = SluiceReports
		}
	}
	complete, violationsFound := len(reported) > 0, true
	for rule, o := range r.outcomes {
		if _, found := reported[rule]; o.reportable && !found {
			complete = false
			violationsFound = violationsFound && !o.violated
		}
	}

	switch {
	case len(differing) > 0 && !s.unchanged(ctx, r):
		s.unsaved.skip(ChangedAgain, 1)
	case len(differing) > 0:
		for rule, difference := range differing {
			s.unsaved.disagree(rule, difference, r.object, r.at)
		}
	case complete:
	case r.postpone(reportDelays):
		return false
	case !violationsFound:
		s.unsaved.skip(NoReport, 1)
	}
	return true
}

// unchanged reports whether the object is still as it was created, so that its report is about that.
func (s *session) unchanged(ctx context.Context, r *review) bool {
	object, err := s.Cluster.Get(ctx, r.object)
	return err == nil && digest(object) == r.stored
}

// readReport says for each validate rule in Kyverno's report whether it is violated.
// A report that cannot be read counts as one that is not written yet.
func (s *session) readReport(ctx context.Context, r *review) map[ruleKey]bool {
	report := s.findReport(ctx, r.object)
	if report == nil {
		return nil
	}
	violated := map[ruleKey]bool{}
	for i := range report.Results {
		result := &report.Results[i]
		program := r.program(policyOf(result))
		if program == nil || s.Program(program.Key) != program { // The policy may have been edited since.
			continue
		}
		for _, rule := range program.Rules {
			if rule.Validates() && (!rule.Traits.Named || rule.Name == result.Rule) {
				violated[keyOf(rule)] = result.Result != wgpolicy.Pass && result.Result != wgpolicy.Skip
			}
		}
	}
	return violated
}

// findReport returns an object's report, or nil. The object is new, so it has one
// only in the API that Kyverno now writes.
func (s *session) findReport(ctx context.Context, subject engine.Ref) *wgpolicy.PolicyReport {
	for _, api := range reportapi.All() {
		client := s.Cluster.Dynamic().Resource(api.KindIn(subject.Namespace).Resource).Namespace(subject.Namespace)
		object, err := client.Get(ctx, string(subject.UID), metav1.GetOptions{})
		var report wgpolicy.PolicyReport
		if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &report) == nil {
			return &report
		}
	}
	return nil
}

// policyOf returns the policy of a result. Its source is "kyverno", followed by
// the family of the policy's kind if that has one.
func policyOf(result *wgpolicy.Result) engine.Key {
	key := engine.Key{Name: result.Policy}
	if namespace, name, found := strings.Cut(result.Policy, "/"); found {
		key.Namespace, key.Name = namespace, name
	}
	for _, kind := range kinds.Policies() {
		if strings.EqualFold(result.Source, "kyverno"+kind.Family) && kind.Namespaced == (key.Namespace != "") {
			key.Kind = kind.Name
		}
	}
	return key
}
