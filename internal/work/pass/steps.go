package pass

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Situation is all that a pass without a request starts from.
type Situation struct {
	Cause Cause
	// Program is nil for a policy that is known to be deleted, and for no other.
	// One that is not installed has no UID.
	Program *engine.Program
	// Retired holds removed rules as they were last seen, where that is known. An
	// inventory may not have caught up with the edit before the removal.
	Retired map[string]*engine.Rule
	// Inventory is the key's, as loaded. It may be empty.
	Inventory *inventory.Inventory
	// Stored is the object that has the trigger's name, if there is one. Gone says
	// that a live read found none.
	Stored *unstructured.Unstructured
	Gone   bool
	// Progress is what earlier attempts at the same pass have patched.
	Progress []sluicev1.RuleProgress
	// Found holds the objects to adopt. Without it, Adopt searches for them.
	Found []inventory.Entry
}

// action is what a step without a request does.
type action uint8

const (
	// render applies the rule if it may, and otherwise does as hold.
	render action = iota
	// hold renders nothing. It records the rule's settings, and finishes earlier disposals.
	hold
	// remove ends a rule that its policy no longer has.
	remove
	// depart ends a rule's work for a trigger that is gone.
	depart
)

// unrequested is the part of a step that has no request.
type unrequested struct {
	action action
	// matched says that the inventory has recorded the match, under this very rule.
	matched bool
	// rematch says that an edit has changed the match since, and that it can be decided afresh.
	rematch bool
	// backfill lets the rule start on a trigger that it has no record of.
	backfill bool
	// first says that this form of the rule has not been through the triggers before.
	first bool
	adopt bool
	found []inventory.Entry
	// heir is set if a policy has taken the name of a deleted one: the old rule,
	// to be removed unless the new one takes over.
	heir *engine.Rule
}

// Steps returns what a pass without a request has to do. Run them with the same inventory.
func Steps(s Situation) ([]Step, error) {
	var steps []Step
	names := sets.New[string]()
	for _, record := range s.Inventory.Spec.Rules {
		names.Insert(record.Name)
	}
	for _, entry := range s.Inventory.Spec.Objects {
		names.Insert(entry.Rule)
	}
	for _, name := range sets.List(names) {
		if rule := generateRule(s.Program, name); rule == nil || s.replaced() && s.past(rule).moved {
			steps = append(steps, Step{Rule: s.retired(name), Trigger: s.recordedTrigger(), Edited: true, unrequested: &unrequested{action: remove}})
			names.Delete(name)
		}
	}
	if s.Program == nil {
		return steps, nil
	}
	for _, rule := range s.Program.Rules {
		var more []Step
		var err error
		switch {
		case rule.Type == engine.MutateExisting:
			more, err = s.mutateSteps(rule)
		case rule.Type == engine.Generate && names.Has(rule.Name):
			more, err = s.generateSteps(rule, s.past(rule))
		case rule.Type == engine.Generate:
			more, err = s.generateSteps(rule, past{})
		}
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", rule.Name, err)
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

// Outdated reports whether an Inventory, or a part, was written under another form of a policy.
func Outdated(program *engine.Program, spec *sluicev1.InventorySpec) bool {
	return slices.ContainsFunc(spec.Rules, func(record sluicev1.InventoryRule) bool {
		rule := generateRule(program, record.Name)
		return rule == nil || spec.Policy.UID != program.UID || edited(rule, record)
	}) || slices.ContainsFunc(spec.Objects, func(entry inventory.Entry) bool {
		rule := generateRule(program, entry.Rule)
		return rule == nil || rule.Identity != entry.RuleIdentity
	})
}

func edited(rule *engine.Rule, record sluicev1.InventoryRule) bool {
	return rule.Synchronize != record.Synchronize || rule.Orphan != record.Orphan || rule.Synchronize && rule.Digest != record.Digest
}

func generateRule(program *engine.Program, name string) *engine.Rule {
	if program != nil {
		if rule := program.Rule(name); rule != nil && rule.Type == engine.Generate {
			return rule
		}
	}
	return nil
}

// past is what the inventory says of one rule.
type past struct {
	known  bool
	record sluicev1.InventoryRule
	// moved says that all its objects are from before an edit of the rule's identity.
	moved bool
	// current says that it is about the stored trigger, and not about a namesake.
	current bool
}

func (s Situation) past(rule *engine.Rule) past {
	spec := &s.Inventory.Spec
	p := past{known: true, record: recordOf(spec, rule.Name)}
	entries := slices.DeleteFunc(slices.Clone(spec.Objects), func(e inventory.Entry) bool { return e.Rule != rule.Name })
	p.moved = len(entries) > 0 && !slices.ContainsFunc(entries, func(e inventory.Entry) bool { return e.RuleIdentity == rule.Identity })
	if s.Stored != nil && !p.record.Detached {
		p.current = len(entries) == 0 && spec.Trigger.UID == s.Stored.GetUID() ||
			slices.ContainsFunc(entries, func(e inventory.Entry) bool { return e.TriggerUID == s.Stored.GetUID() })
	}
	return p
}

// recordOf returns a rule's record, or one without a name.
func recordOf(spec *sluicev1.InventorySpec, rule string) sluicev1.InventoryRule {
	if at := slices.IndexFunc(spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == rule }); at >= 0 {
		return spec.Rules[at]
	}
	return sluicev1.InventoryRule{}
}

// retired returns a stand-in for a rule that is gone. It has no Program.
func (s Situation) retired(name string) *engine.Rule {
	record := recordOf(&s.Inventory.Spec, name)
	rule := &engine.Rule{Name: name, WrittenName: name, Type: engine.Generate, Synchronize: record.Synchronize, Orphan: record.Orphan}
	if last := s.Retired[name]; last != nil {
		rule.Synchronize, rule.Orphan, rule.Identity = last.Synchronize, last.Orphan, last.Identity
	}
	return rule
}

func (s Situation) replaced() bool {
	recorded := s.Inventory.Spec.Policy.UID
	return s.Program != nil && s.Program.UID != "" && recorded != "" && recorded != s.Program.UID
}

func (s Situation) alive() bool { return s.Stored != nil && s.Stored.GetDeletionTimestamp() == nil }

func (s Situation) backfills(rule *engine.Rule) bool { return Backfills(rule) && s.alive() }

// Backfills reports whether a rule is run for the triggers that exist already.
// A GeneratingPolicy that reads the user is, and sees an empty one.
func Backfills(rule *engine.Rule) bool {
	return rule.Backfill && (!rule.NeedsRequester || rule.Type == engine.Generate && rule.Program.Key.CEL())
}

func (s Situation) first() bool {
	return s.Cause.Has(Backfill) && (s.Cause.Has(PolicyChanged) || !s.Cause.Has(Periodic))
}

func (s Situation) recordedTrigger() engine.Ref { return engine.Ref(s.Inventory.Spec.Trigger) }

func (s Situation) trigger() engine.Ref {
	if recorded := s.recordedTrigger(); s.Stored == nil || recorded.UID == s.Stored.GetUID() {
		return recorded
	}
	return engine.Ref(apply.ReferenceTo(s.Stored))
}

func (s Situation) mutateSteps(rule *engine.Rule) ([]Step, error) {
	var progress sluicev1.RuleProgress
	if at := slices.IndexFunc(s.Progress, func(p sluicev1.RuleProgress) bool { return p.Rule == rule.Name }); at >= 0 {
		progress = s.Progress[at]
	}
	if !s.Cause.Has(Backfill) || !s.backfills(rule) || progress.Done {
		return nil, nil
	}
	request, err := engine.NewRequest(engine.Input{Object: s.Stored})
	return []Step{{
		Rule: rule, Trigger: s.trigger(), Request: request, Patched: progress.Patched,
		unrequested: &unrequested{backfill: true, first: s.first()},
	}}, err
}

func (s Situation) generateSteps(rule *engine.Rule, p past) (steps []Step, err error) {
	if p.known && !p.current {
		step := Step{Rule: rule, Trigger: s.recordedTrigger(), Edited: p.moved || edited(rule, p.record), unrequested: &unrequested{action: hold}}
		if s.Stored != nil {
			step.Successor = s.Stored.GetUID()
		}
		if step.Detached = p.record.Detached; s.Cause.Has(Periodic) && (s.Gone || s.Stored != nil || step.Detached) {
			step.unrequested.action = depart
		}
		steps, p = append(steps, step), past{}
	}
	u := &unrequested{
		// After an edit of its identity, a rule must take its objects over before they are abandoned.
		backfill: s.backfills(rule) && (s.Cause.Has(Backfill) || p.moved),
		first:    s.first(),
		adopt:    s.Cause.Has(Adopt) && s.Stored != nil,
		found:    s.Found,
	}
	if !p.known && !u.backfill && !u.adopt {
		return steps, nil
	}
	step := Step{Rule: rule, Trigger: s.trigger(), Edited: p.known && (p.moved || s.replaced() || edited(rule, p.record)), unrequested: u}
	u.matched = p.known && rule.Synchronize && !step.Edited
	u.rematch = rule.Synchronize && !rule.NeedsRequester && rule.MatchEdited(p.record.Digest)
	if p.known && s.replaced() {
		u.heir = s.retired(rule.Name)
	}
	// Without a digest, nothing says that the rule ever wanted less than is recorded.
	step.Prune = p.record.Digest != "" && p.record.Digest != rule.Digest

	retained := p.record.Request
	if retained.Fields != "" && rule.Synchronize {
		step.Retained = engine.Retained{Fields: []byte(retained.Fields), Secret: s.Inventory.Secrets[retained.SecretKey]}
		if retained.SecretKey != "" && len(step.Retained.Secret) == 0 {
			return nil, fmt.Errorf("the Secret of the inventory of %s is missing; update the trigger to restore it", step.Trigger)
		}
		step.Request, err = engine.Replay(step.Retained, s.Stored)
	} else {
		step.Request, err = engine.NewRequest(engine.Input{Object: s.Stored})
	}
	renders := rule.Synchronize && !p.moved && (!rule.NeedsRequester || retained.Fields != "")
	if !s.alive() || !renders && !u.backfill {
		u.action = hold
	}
	return append(steps, step), err
}
