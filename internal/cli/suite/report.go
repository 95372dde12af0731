package suite

import "fmt"

// Verdict says whether an expectation was met.
type Verdict string

// The verdicts. Skipped counts as passed.
const (
	Passed  Verdict = "Pass"
	Failed  Verdict = "Fail"
	Skipped Verdict = "Skip"
)

// The reasons for a verdict, besides "Want x, got y".
const (
	reasonOK          = "Ok"
	reasonExcluded    = "Excluded"
	reasonDiff        = "Resource diff"
	reasonResource    = "Resource error"
	reasonNotFound    = "Not found"
	reasonInvalid     = "Invalid Policy"
	reasonUnsupported = "Unsupported Policy"
	reasonUnchecked   = "Checked nothing"
	reasonNotRun      = "Not run"
)

// Row is the verdict on one expectation, for one rule and one object. Its JSON
// keys include those that scripts written for Kyverno's CLI read.
type Row struct {
	ID   int    `json:"ID"`
	Test string `json:"TEST"`
	// File and Line locate the expectation.
	File     string  `json:"FILE"`
	Line     int     `json:"LINE"`
	Policy   string  `json:"POLICY"`
	Rule     string  `json:"RULE"`
	Resource string  `json:"RESOURCE"`
	Verdict  Verdict `json:"RESULT"`
	Reason   string  `json:"REASON"`
	Message  string  `json:"Message,omitempty"`
	Diff     string  `json:"DIFF,omitempty"`
}

// Report is the outcome of one test.
type Report struct {
	Name, File string
	// Rows are in the order of the expectations, then of the resources.
	Rows []Row
	// Warnings each begin with the place that they are about.
	Warnings []string
	// Unchecked counts the warnings that Options.Strict would make failures.
	Unchecked int
}

// Rename passes each text of the results that may name a file through rename.
func (r *Report) Rename(rename func(string) string) {
	r.Name, r.File = rename(r.Name), rename(r.File)
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Test, row.File, row.Message = rename(row.Test), rename(row.File), rename(row.Message)
	}
}

// Summary counts the rows of a run.
type Summary struct {
	Passed, Failed, Unchecked int
}

// Summarize counts the rows of reports.
func Summarize(reports []Report) Summary {
	var s Summary
	for _, report := range reports {
		s.Unchecked += report.Unchecked
		for _, row := range report.Rows {
			if row.Verdict == Failed {
				s.Failed++
			} else {
				s.Passed++
			}
		}
	}
	return s
}

// Line returns the last line of a run, in the words that scripts look for.
func (s Summary) Line(failOnly bool) string {
	if failOnly {
		return fmt.Sprintf("Test Summary: %d out of %d tests failed", s.Failed, s.Passed+s.Failed)
	}
	return fmt.Sprintf("Test Summary: %d tests passed and %d tests failed", s.Passed, s.Failed)
}
