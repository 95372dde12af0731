package report

import (
	"cmp"
	"maps"
	"slices"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// entry is a result. One that is known only from a digest has just its mark.
type entry struct {
	mark
	result *wgpolicy.Result
	// omitted removes the rule's earlier result, and takes no place itself.
	omitted bool
	// idle is a mutation that found nothing to change. An earlier pass stays.
	idle bool
}

// edit is one change to a report.
type edit struct {
	found []entry
	// drops picks the results that go unless found has their rule. It may be nil.
	drops func(mark) bool
	// initial says that whatever the report holds is newer, so the edit only adds.
	initial bool
}

// sheet holds a report's results.
type sheet map[ruleID]entry

func sheetOfMarks(marks []mark) sheet {
	s := make(sheet, len(marks))
	for _, m := range marks {
		s[m.rule] = entry{mark: m}
	}
	return s
}

func sheetOfResults(results []wgpolicy.Result) sheet {
	s := make(sheet, len(results))
	for i := range results {
		m := markOf(&results[i])
		s[m.rule] = entry{mark: m, result: &results[i]}
	}
	return s
}

// with returns the sheet after the edits. A result that is found again keeps its timestamp.
func (s sheet) with(edits ...edit) sheet {
	for _, e := range edits {
		next := make(sheet, max(len(s), len(e.found)))
		for id, old := range s {
			if e.initial || e.drops == nil || !e.drops(old.mark) {
				next[id] = old
			}
		}
		for _, f := range e.found {
			switch old, exists := s[f.rule]; {
			case exists && (e.initial || f.idle && old.status == wgpolicy.Pass[0]):
				next[f.rule] = old
			case f.omitted:
				delete(next, f.rule)
			case exists && old.mark == f.mark:
				next[f.rule] = old
			default:
				next[f.rule] = f
			}
		}
		s = next
	}
	return s
}

func (s sheet) equal(other sheet) bool {
	return maps.EqualFunc(s, other, func(a, b entry) bool { return a.mark == b.mark })
}

// render returns the results by policy and rule, and their digest.
func (s sheet) render() (findings wgpolicy.Findings, digest string) {
	var marks []mark
	for _, e := range slices.SortedFunc(maps.Values(s), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.result.Policy, b.result.Policy), cmp.Compare(a.result.Rule, b.result.Rule), cmp.Compare(a.result.Source, b.result.Source))
	}) {
		marks, findings.Results = append(marks, e.mark), append(findings.Results, *e.result)
		findings.Summary.Add(e.result.Result)
	}
	return findings, encodeDigest(marks)
}
