package plan

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

var (
	shopNamespace = sluicev1.ObjectReference{Kind: "Namespace", Name: "shop"}
	shopLimits    = sluicev1.ObjectReference{Kind: "ConfigMap", Namespace: "shop", Name: "limits"}
)

type changeCounts = map[When]map[Action]int

func TestWritePlan(t *testing.T) {
	var out bytes.Buffer
	Write(&out, &Report{
		Policies: []*Policy{{
			Kind: "ClusterPolicy", Name: "base", File: "p.yaml", Line: 1, Operation: Update,
			Changes: []Change{
				{When: Now, Action: ActionUpdate, Object: shopLimits, Rule: "a", Trigger: shopNamespace, Diff: "-x\n+y\x1b\n"},
				{When: NextWrite, Action: ActionFail, Rule: "b", Trigger: shopNamespace, Message: "no source"},
			},
			Violations: []Violation{{Object: shopLimits, Rule: "c", Enforced: true, Message: "too\nbig"}},
		}, {Kind: "Policy", Namespace: "shop", Name: "bad", File: "p.yaml", Line: 9, Refusal: "wrong\n\nadvice\n"}},
		Summary: Summary{
			Changes: changeCounts{Now: {ActionUpdate: 1}, NextWrite: {ActionFail: 1}}, Violations: 1, Refused: 1, Errors: 1,
		},
	}, false)
	if diff := cmp.Diff(`ClusterPolicy base (p.yaml:1) would be updated

  At once:
    update   ConfigMap shop/limits (rule a, for Namespace shop)
      -x
      +y\x1b

  Only when the trigger is next written:
    fail     rule b, for Namespace shop: no source

  Stored objects that violate it, and stay as they are:
    enforce  ConfigMap shop/limits (rule c): too\nbig

Policy shop/bad (p.yaml:9) would be refused
  wrong

  advice

At once: update 1
Only when the trigger is next written: fail 1
violations: 1, refused: 1, errors: 1
`, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestWriteInventory(t *testing.T) {
	var out bytes.Buffer
	WriteInventory(&out, []GeneratedObject{
		{Policy: sluicev1.PolicyReference{Name: "base"}, Rule: "a\tb", Trigger: shopNamespace, Object: shopLimits, Recorded: sluicev1.EntryApplied, Live: Replaced},
		{Policy: sluicev1.PolicyReference{Namespace: "shop", Name: "own"}, Rule: "c", Trigger: shopNamespace, Object: shopLimits, Recorded: sluicev1.EntryFailed, Live: Present, Message: "quota"},
	})
	if diff := cmp.Diff(`POLICY    TRIGGER         RULE  OBJECT                 RECORDED  LIVE      NOTE
base      Namespace shop  a\tb  ConfigMap shop/limits  Applied   Replaced
shop/own  Namespace shop  c     ConfigMap shop/limits  Failed    Present   quota
`, out.String()); diff != "" {
		t.Error(diff)
	}
}
