package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/shadow/compare"
)

var differenceTexts = map[compare.Difference]string{
	compare.SluiceDenies:   "Sluice would deny what Kyverno admitted",
	compare.SluicePatches:  "Sluice would patch what Kyverno left as it was",
	compare.SluiceReports:  "Sluice would report a violation that Kyverno did not",
	compare.KyvernoDenies:  "Kyverno denied what Sluice would admit",
	compare.SluiceExempts:  "Kyverno denied what Sluice would not judge",
	compare.KyvernoReports: "Kyverno reported a violation that Sluice would not",
}

var reasonTexts = map[compare.Reason]string{
	compare.TooMany:      "beyond the sample that a replica reads back",
	compare.NoTrace:      "left nothing to read back, as a dry run or an exec does",
	compare.NotStored:    "not found stored, and no Event of Kyverno's says why",
	compare.ChangedAgain: "the object changed again before it was read",
	compare.Unreadable:   "Sluice could not read the object; it may lack the right to get it",
	compare.NoReport:     "audited violations for which Kyverno's report has no result",
	compare.Repeats:      "patches that would apply again whatever Kyverno did, such as one that appends",
	compare.DeniedEarly:  "denied by Kyverno while mutating, before Sluice is called",
}

// writeComparison takes the place of all else while Sluice stands by, since the status of policies is Kyverno's then.
func (s printer) writeComparison() {
	if s.Handover.Unenforced {
		fmt.Fprintf(s.out, "%s %s.\n\n", s.colour.Red("No policy is enforced:"), handover.NothingEnforces)
	} else {
		s.out.WriteString("Sluice is standing by. Kyverno enforces the policies until you run sluice migrate.\n\n")
	}
	record := cmp.Or(s.Handover.Comparison, &compare.Record{Since: s.Time})
	disagreements := record.Omitted
	for _, d := range record.Disagreements {
		disagreements += d.Count
	}
	compared := fmt.Sprintf("%s and %s compared in %s", output.Plural(int(record.Requests), "request"), output.Plural(int(record.Mutations), "mutation"), s.since(record.Since))
	switch {
	case disagreements > 0:
		fmt.Fprintf(s.out, "%s %s, with %s.\n", s.colour.Red("The two disagree:"), compared, output.Plural(int(disagreements), "disagreement"))
	case record.Requests+record.Mutations > 0:
		fmt.Fprintf(s.out, "%s %s, with no disagreement.\n", s.colour.Green("The two agree:"), compared)
	default:
		s.out.WriteString("No request has been compared yet.\n")
	}

	for i, d := range record.Disagreements {
		if i == 0 || d.Policy != record.Disagreements[i-1].Policy {
			fmt.Fprintf(s.out, "\n%s\n", output.Printable(s.name(Key(d.Policy))))
		}
		line := fmt.Sprintf("%s: %s, last %s, %s ago",
			cmp.Or(differenceTexts[d.Difference], string(d.Difference)), output.Plural(int(d.Count), "request"), d.Object, s.since(d.Last))
		if d.Rule != "" {
			line = "rule " + d.Rule + ": " + line
		}
		fmt.Fprintf(s.out, "  %s\n", output.Printable(line))
	}
	if record.Omitted > 0 {
		fmt.Fprintf(s.out, "... and %s more, of rules that did not fit in the record\n", output.Count(record.Omitted))
	}

	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(record.Uncompared)) {
		lines = append(lines, output.Plural(int(record.Uncompared[reason]), "request")+": "+cmp.Or(reasonTexts[reason], string(reason)))
	}
	s.writeList("Not compared:", append(lines, "always: patches that only Kyverno makes, messages, cleanup, and background work, which sluice plan shows"))
}

func (s printer) since(then time.Time) string {
	return duration.HumanDuration(max(s.Time.Sub(then), 0))
}
