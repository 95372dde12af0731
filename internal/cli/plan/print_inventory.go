package plan

import (
	"bytes"
	"fmt"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/kinds"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// WriteInventory writes generated objects as a table.
func WriteInventory(out *bytes.Buffer, objects []GeneratedObject) {
	if len(objects) == 0 {
		out.WriteString("No generated objects.\n")
		return
	}
	rows := [][]string{{"POLICY", "TRIGGER", "RULE", "OBJECT", "RECORDED", "LIVE", "NOTE"}}
	for _, m := range objects {
		note := m.Message
		if note == "" && m.Preexisting {
			note = "overwritten, not made: never deleted"
		}
		rows = append(rows, []string{policyName(m.Policy), Name(m.Trigger), m.Rule, Name(m.Object), string(m.Recorded), string(m.Live), note})
	}
	out.WriteString(output.Table(rows))
}

// policyName adds the kind of a CEL policy, whose name a ClusterPolicy or Policy may share.
func policyName(policy sluicev1.PolicyReference) string {
	key := Key(policy)
	if kinds.Of(key.Kind).Family != "" {
		return key.Kind + " " + key.String()
	}
	return key.String()
}

// WriteLeftovers writes what a prune would do as a table.
func WriteLeftovers(out *bytes.Buffer, leftovers []Leftover) {
	if len(leftovers) == 0 {
		out.WriteString("Nothing to prune.\n")
		return
	}
	rows := [][]string{{"ACTION", "OBJECT", "POLICY", "TRIGGER", "REASON"}}
	for _, l := range leftovers {
		rows = append(rows, []string{string(l.Action), Name(l.Object), policyName(l.Policy), Name(l.Trigger), l.Reason})
	}
	out.WriteString(output.Table(rows))
}

// WritePruned writes the failures of a prune, and its counts.
func WritePruned(out *bytes.Buffer, pruned []Leftover) {
	counts := map[Action]int{}
	for _, l := range pruned {
		counts[l.Action]++
		if l.Action == ActionFail {
			fmt.Fprintf(out, "failed: %s\n", output.Printable(l.Reason))
		}
	}
	fmt.Fprintf(out, "\nDone: %s\n", countActions(counts))
}
