package report

import (
	"cmp"
	"maps"
	"slices"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// entry is one result of a report. If it comes from digestAnnotation, its result is
// nil.
type entry struct {
	resultDigest
	result *wgpolicy.Result
	// omitted is a result that reports do not hold. It still removes the rule's earlier
	// one.
	omitted bool
	// noChange is a mutation that found nothing to change. An earlier pass stays.
	noChange bool
}

// edit is one change to a report.
type edit struct {
	found []entry
	// drops picks the results to remove, unless found has one for their rule. It may be
	// nil.
	drops func(resultDigest) bool
	// addOnly says that whatever the report holds is newer, so the edit only adds.
	addOnly bool
}

// resultSet holds a report's results.
type resultSet map[ruleID]entry

func setOfDigests(digests []resultDigest) resultSet {
	s := make(resultSet, len(digests))
	for _, m := range digests {
		s[m.rule] = entry{resultDigest: m}
	}
	return s
}

func setOfResults(results []wgpolicy.Result) resultSet {
	s := make(resultSet, len(results))
	for i := range results {
		m := digestOf(&results[i])
		s[m.rule] = entry{resultDigest: m, result: &results[i]}
	}
	return s
}

// with returns the set after the edits. A result that is found again keeps its
// timestamp.
func (s resultSet) with(edits ...edit) resultSet {
	for _, e := range edits {
		next := make(resultSet, max(len(s), len(e.found)))
		for id, old := range s {
			if e.addOnly || e.drops == nil || !e.drops(old.resultDigest) {
				next[id] = old
			}
		}
		for _, f := range e.found {
			switch old, exists := s[f.rule]; {
			case exists && (e.addOnly || f.noChange && old.status == wgpolicy.Pass[0]):
				next[f.rule] = old
			case f.omitted:
				delete(next, f.rule)
			case exists && old.resultDigest == f.resultDigest:
				next[f.rule] = old
			default:
				next[f.rule] = f
			}
		}
		s = next
	}
	return s
}

func (s resultSet) equal(other resultSet) bool {
	return maps.EqualFunc(s, other, func(a, b entry) bool { return a.resultDigest == b.resultDigest })
}

// render returns the results by policy and rule, and their digest.
func (s resultSet) render() (findings wgpolicy.Findings, digest string) {
	var digests []resultDigest
	sorted := slices.SortedFunc(maps.Values(s), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.result.Policy, b.result.Policy), cmp.Compare(a.result.Rule, b.result.Rule), cmp.Compare(a.result.Source, b.result.Source))
	})
	for _, e := range sorted {
		digests = append(digests, e.resultDigest)
		findings.Results = append(findings.Results, *e.result)
		findings.Summary.Add(e.result.Result)
	}
	return findings, encodeDigests(digests)
}
