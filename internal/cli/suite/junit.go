package suite

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	File string `xml:"file,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	File    string     `xml:"file,attr"`
	Line    int        `xml:"line,attr"`
	Failure *junitNote `xml:"failure"`
	Skip    *junitNote `xml:"skipped"`
}

type junitNote struct {
	Reason  string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

func (c *junitCounts) add(row Row) {
	c.Tests++
	switch row.Verdict {
	case Failed:
		c.Failures++
	case Skipped:
		c.Skipped++
	}
}

// junit writes a testsuite for each policy of each test, and a testcase for each row.
func junit(out *bytes.Buffer, reports []Report) error {
	var run junitRun
	for _, report := range reports {
		var suites []*junitSuite
		for _, row := range report.Rows {
			// A row about a whole test has no policy or resource, and goes by the test's name and file.
			name := cmp.Or(row.Policy, row.Test)
			i := slices.IndexFunc(suites, func(s *junitSuite) bool { return s.Name == name })
			if i < 0 {
				i = len(suites)
				suites = append(suites, &junitSuite{Name: name, File: report.File})
			}
			testcase := junitCase{Class: row.Rule, Name: cmp.Or(row.Resource, row.File), File: row.File, Line: row.Line}
			switch row.Verdict {
			case Failed:
				testcase.Failure = &junitNote{row.Reason, row.details()}
			case Skipped:
				testcase.Skip = &junitNote{row.Reason, row.details()}
			}
			suites[i].Cases = append(suites[i].Cases, testcase)
			suites[i].add(row)
			run.add(row)
		}
		run.Suites = append(run.Suites, suites...)
	}
	text, err := xml.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	out.WriteString(xml.Header + string(text) + "\n")
	return nil
}
