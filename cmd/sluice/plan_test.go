package main

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/plan"
)

type changeCounts = map[plan.When]map[plan.Action]int

func TestPlanAndInventoryRefuseBadInput(t *testing.T) {
	const policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}}\n"
	runCommandCases(t, map[string]commandCase{
		"no path":      {args: []string{"plan"}, code: 1, stderr: "Error: give the policies to plan\n"},
		"no policy":    {args: []string{"plan", "-"}, code: 1, stderr: "Error: found no policies in -\n<stdin>: holds no resources\n"},
		"twice":        {args: []string{"plan", "-"}, stdin: "---\n" + policy + "---\n" + policy, code: 1, stderr: "Error: <stdin>:4: ClusterPolicy p is also at <stdin>:2\n"},
		"format":       {args: []string{"plan", "-", "-o", "xml"}, stdin: policy, code: 1, stderr: "Error: --output must be text or json, not \"xml\"\n"},
		"trigger":      {args: []string{"inventory", "--trigger", "shop"}, code: 1, stderr: "Error: --trigger must be KIND/NAME or KIND/NAMESPACE/NAME, not \"shop\"\n"},
		"policy":       {args: []string{"inventory", "--policy", "a/"}, code: 1, stderr: "Error: --policy must be NAME or NAMESPACE/NAME, not \"a/\"\n"},
		"empty policy": {args: []string{"inventory", "prune", "--yes", "--policy", ""}, code: 1, stderr: "Error: --policy is empty\n"},
	})
}

func TestPlanExitCode(t *testing.T) {
	for name, c := range map[string]struct {
		summary         plan.Summary
		plain, detailed int
	}{
		"nothing is written": {plan.Summary{Changes: changeCounts{plan.Now: {plan.ActionKeep: 1}}}, 0, 0},
		"a change":           {plan.Summary{Changes: changeCounts{plan.NextWrite: {plan.ActionPrune: 1}}}, 0, 2},
		"a violation":        {plan.Summary{Violations: 1}, 0, 2},
		"an error":           {plan.Summary{Violations: 1, Errors: 1}, 1, 1},
		"a refusal":          {plan.Summary{Refused: 1, Errors: 1}, 3, 3},
	} {
		if plain, detailed := planExitCode(c.summary, false), planExitCode(c.summary, true); plain != c.plain || detailed != c.detailed {
			t.Errorf("%s: got %d and %d, want %d and %d", name, plain, detailed, c.plain, c.detailed)
		}
	}
}

func TestProgressIsSparse(t *testing.T) {
	var out strings.Builder
	var clock time.Time
	report := progressTo(&out, func() time.Time { return clock })
	for done := 1; done <= 5; done++ {
		clock = clock.Add(progressInterval / 2)
		report("triggers", done)
	}
	if want := "triggers: 2 so far\ntriggers: 4 so far\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestPruneNeedsAYes(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "\tYES\r\n": true, "\n": false, "no\n": false, "yep\n": false, "": false} {
		for _, interactive := range []bool{true, false} {
			cmd := new(cobra.Command)
			cmd.SetIn(strings.NewReader(answer))
			cmd.SetErr(new(bytes.Buffer))
			if err := confirm(cmd, interactive, "nothing was removed"); (err == nil) != (want && interactive) {
				t.Errorf("answer %q, interactive %t: got %v", answer, interactive, err)
			}
		}
	}
}
