package suite

import (
	"encoding/json"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestOutput(t *testing.T) {
	reports := runAll(t, inShop(t, shopTest("", `{policy: team, resources: [bad], result: fail}`)+"---\n"+
		shopTest("", `{policy: stamp, rule: tier, resources: [front], patchedResources: wrong.yaml, result: pass}`)), Options{})
	write := func(o Output, reports []Report) string {
		var out strings.Builder
		if err := o.Write(&out, reports); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	const diff = "-    tier: back\n+    tier: front\n"

	for format, unmarshal := range map[string]func([]byte, any) error{
		"json": json.Unmarshal,
		"yaml": func(text []byte, into any) error { return yaml.UnmarshalStrict(text, into) },
	} {
		var rows []Row
		if err := unmarshal([]byte(write(Output{Format: format}, reports)), &rows); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if d := cmp.Diff(slices.Concat(reports[0].Rows, reports[1].Rows), rows); d != "" || !strings.Contains(rows[1].Diff, diff) {
			t.Errorf("%s: %s\n%+v", format, d, rows)
		}
		if got := write(Output{Format: format}, nil); got != "[]\n" {
			t.Errorf("%s without rows is %q", format, got)
		}
	}

	var run junitRun
	if err := xml.Unmarshal([]byte(write(Output{Format: "junit"}, reports)), &run); err != nil {
		t.Fatal(err)
	}
	if run.junitCounts != (junitCounts{Tests: 2, Failures: 1}) || run.Suites[1].Name != "stamp" || !strings.Contains(run.Suites[1].Cases[0].Failure.Details, diff) {
		t.Errorf("JUnit is %+v", run)
	}

	for o, want := range map[Output]string{
		{Format: "table"}:                    "1   stamp   tier  v1/Service/default/front  Fail    Resource diff\n",
		{Format: "table", Detailed: true}:    "a team | <label> is needed",
		{Format: "table", FailOnly: true}:    "    +    tier: front\n",
		{Format: "markdown"}:                 "| --- |\n| 1 | team |  | v1/Pod/default/bad | Pass | Ok |\n",
		{Format: "markdown", Detailed: true}: `a team \| \<label\> is needed`,
		{Format: "markdown", FailOnly: true}: "Test Summary: 1 out of 2 tests failed\n",
	} {
		if got := write(o, reports); !strings.Contains(got, want) || strings.Contains(got, "default/bad") == o.FailOnly {
			t.Errorf("%+v: want %q in\n%s", o, want, got)
		}
	}
}
