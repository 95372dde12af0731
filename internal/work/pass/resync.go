package pass

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Situation is all that a resync starts from.
type Situation struct {
	Cause Cause
	// Program is nil for a policy that is known to be deleted, and for no other.
	// One that is not installed has no UID.
	Program *engine.Program
	// Removed says what a rule last said before it was removed, or before its policy was replaced.
	Removed func(rule string) RemovedRule
	// Inventory is the key's. It may be empty.
	Inventory *inventory.Inventory
	// Trigger names the trigger, for as long as the inventory does not.
	Trigger engine.Ref
	Stored  StoredTrigger
	// Exempt says that the filters keep rules from starting on the stored trigger.
	Exempt bool
	// Progress is what earlier attempts at the same resync have patched.
	Progress []sluicev1.RuleProgress
	// Adoption, unless it is nil, says which objects the inventory may lack.
	Adoption *Adoption
}

// RemovedRule is what is known of a rule that is gone.
type RemovedRule struct {
	// Reason is RuleRemoved or PolicyRemoved, or else RemovalPending or RemovalUnknown.
	Reason fate.Reason
	// Rule is a stand-in with the rule's last settings. If it is nil, those that the inventory recorded count.
	Rule *engine.Rule
}

// resyncStep is the part of a step that only a resync has.
type resyncStep struct {
	stored *unstructured.Unstructured
	// known says that the inventory mentions the rule, for the stored trigger.
	known bool
	// backfill says that the rule asks for the stored trigger, though no request did.
	backfill bool
	// likelyNew says that this generation of the rule has not met the trigger before.
	likelyNew bool
	// namesake says that the inventory is about an earlier trigger of the same name.
	namesake bool

	// trustMatch takes the recorded match to hold still, since what decided it may
	// have been lost with its request.
	trustMatch bool
	// operations are those to try in place of a request that nobody recorded.
	operations []admissionv1.Operation
	// ifUnmatched is the reason for the rule's objects if it no longer applies.
	ifUnmatched fate.Reason

	// predecessor is the rule of a deleted policy whose name this one has taken. It
	// decides for the objects that the new rule cannot mean, or for all if
	// predecessorOwnsAll is set.
	predecessor        *RemovedRule
	predecessorOwnsAll bool
}

// ResyncSteps returns what a resync has to do. Run them in the pass that the inventory is from.
func ResyncSteps(s Situation) ([]Step, error) {
	var steps []Step
	if s.Program != nil {
		for _, rule := range s.Program.Rules {
			step, needed, err := s.stepFor(rule)
			if err != nil {
				return nil, fmt.Errorf("rule %s: %w", rule.Name, err)
			}
			if needed {
				steps = append(steps, step)
			}
		}
	}
	// Removed rules come last, so that a rule under a new name takes their objects over in place.
	for _, name := range s.ruleNames() {
		if generateRule(s.Program, name) == nil {
			removed := s.removed(name)
			steps = append(steps, Step{
				Action:   Review,
				Rule:     removed.Rule,
				Trigger:  s.recordedTrigger(),
				Reason:   removed.Reason,
				Adoption: s.adoptionFor(name),
				Edited:   true,
				resync:   &resyncStep{},
			})
		}
	}
	return steps, nil
}

// Outdated reports whether an Inventory, or a part, was written under another form of a policy.
func Outdated(program *engine.Program, spec *sluicev1.InventorySpec) bool {
	outdatedRecord := func(record sluicev1.InventoryRule) bool {
		rule := generateRule(program, record.Name)
		return rule == nil || replaced(spec, program) || edited(rule, record)
	}
	outdatedEntry := func(entry inventory.Entry) bool {
		rule := generateRule(program, entry.Rule)
		return rule == nil || rule.Identity != entry.RuleIdentity
	}
	return program == nil || slices.ContainsFunc(spec.Rules, outdatedRecord) || slices.ContainsFunc(spec.Objects, outdatedEntry)
}

// MentionsRemoved reports whether an Inventory, or a part, is about a rule that
// is gone, or about an earlier policy of the same name.
func MentionsRemoved(program *engine.Program, spec *sluicev1.InventorySpec) bool {
	if program == nil || replaced(spec, program) {
		return true
	}
	removed := func(name string) bool { return generateRule(program, name) == nil }
	inherited := func(record sluicev1.InventoryRule) bool { return record.Inherited }
	return slices.ContainsFunc(ruleNames(spec), removed) || slices.ContainsFunc(spec.Rules, inherited)
}

// Backfills reports whether a rule is run for the triggers that exist already.
func Backfills(rule *engine.Rule) bool {
	return rule.Backfill && (!rule.NeedsRequester || rule.Traits.BackfillsWithoutRequester)
}

func edited(rule *engine.Rule, record sluicev1.InventoryRule) bool {
	return rule.Synchronize != record.Synchronize || rule.Orphan != record.Orphan || rule.Synchronize && rule.Digest != record.Digest
}

func generateRule(program *engine.Program, name string) *engine.Rule {
	if program == nil {
		return nil
	}
	if rule := program.Rule(name); rule != nil && rule.Type == engine.Generate {
		return rule
	}
	return nil
}

// whyTriggerGone says whether the objects of a deleted trigger are known to go with it.
func whyTriggerGone(rule *engine.Rule, detached bool) fate.Reason {
	if rule.FollowsTrigger && !detached {
		return fate.TriggerGone
	}
	return fate.TriggerMissing
}

// ruleNames returns the rules that the inventory, or an object to adopt, mentions.
func (s Situation) ruleNames() []string {
	names := ruleNames(&s.Inventory.Spec)
	if s.Adoption != nil {
		for _, found := range s.Adoption.Found {
			if !slices.Contains(names, found.Entry.Rule) {
				names = append(names, found.Entry.Rule)
			}
		}
	}
	return names
}

// adoptionFor returns the adoption, unless it is known to have nothing for a rule.
func (s Situation) adoptionFor(rule string) *Adoption {
	ofRule := func(found apply.Found) bool { return found.Entry.Rule == rule }
	if s.Adoption == nil || s.Adoption.Found != nil && !slices.ContainsFunc(s.Adoption.Found, ofRule) {
		return nil
	}
	return s.Adoption
}

// removed returns what is known of a removed rule, always with a stand-in.
func (s Situation) removed(name string) RemovedRule {
	removed := s.Removed(name)
	if removed.Rule == nil {
		removed.Rule = RecordedRule(&s.Inventory.Spec, name)
	}
	return removed
}

// RecordedRule returns a stand-in for a rule, with the settings that an inventory recorded.
func RecordedRule(spec *sluicev1.InventorySpec, name string) *engine.Rule {
	record := recordOf(spec, name)
	return &engine.Rule{Name: name, WrittenName: name, Type: engine.Generate, Synchronize: record.Synchronize, Orphan: record.Orphan}
}

// alive reports whether there is a stored trigger that is not being deleted.
func (s Situation) alive() bool {
	return s.Stored.Object != nil && s.Stored.Object.GetDeletionTimestamp() == nil
}

func (s Situation) backfills(rule *engine.Rule) bool {
	return Backfills(rule) && s.alive() && !s.Exempt
}

func (s Situation) recordedTrigger() engine.Ref {
	if recorded := s.Inventory.Spec.Trigger; recorded.Kind != "" {
		return engine.Ref(recorded)
	}
	return s.Trigger
}

// storedTrigger names the stored trigger, as the inventory does if that is about it.
func (s Situation) storedTrigger() engine.Ref {
	if recorded := s.Inventory.Spec.Trigger; recorded.UID == s.Stored.Object.GetUID() {
		return engine.Ref(recorded)
	}
	return engine.Ref(apply.ReferenceTo(s.Stored.Object))
}

func (s Situation) stepFor(rule *engine.Rule) (step Step, needed bool, err error) {
	switch rule.Type {
	case engine.MutateExisting:
		return s.mutateStep(rule)
	case engine.Generate:
		return s.generateStep(rule)
	case engine.Validate, engine.Mutate, engine.VerifyImages:
	}
	return Step{}, false, nil
}

func (s Situation) mutateStep(rule *engine.Rule) (step Step, needed bool, err error) {
	progress := ProgressOf(s.Progress, rule.Name)
	if !s.Cause.Has(Backfill) || !s.backfills(rule) || progress.Done {
		return Step{}, false, nil
	}
	step = Step{Rule: rule, Trigger: s.storedTrigger(), Patched: progress.Patched, resync: &resyncStep{backfill: true}}
	record := patchRecord(rule, step.Trigger.UID)
	if s.Cause.Has(FirstBackfill) && !slices.Contains(s.Inventory.Spec.Patches, record) {
		step.PatchID = record.ID
	}
	step.Request, err = engine.NewRequest(engine.Input{Object: s.Stored.Object})
	return step, true, err
}

// ProgressOf returns what a rule has achieved in earlier attempts.
func ProgressOf(all []sluicev1.RuleProgress, rule string) sluicev1.RuleProgress {
	for _, progress := range all {
		if progress.Rule == rule {
			return progress
		}
	}
	return sluicev1.RuleProgress{Rule: rule}
}

// recordedWork is what an inventory says of one rule.
type recordedWork struct {
	record sluicev1.InventoryRule
	// exists says that the inventory mentions the rule at all.
	exists bool
	// current says that it is about the stored trigger, and not about one that is gone.
	current bool
	// moved says that all its objects are from before an edit of the rule's identity.
	moved bool
	// inherited says that it was done for an earlier policy of the same name.
	inherited bool
}

func (s Situation) recordedWork(rule *engine.Rule) recordedWork {
	spec := &s.Inventory.Spec
	entries := entriesOf(spec, rule.Name)
	w := recordedWork{record: recordOf(spec, rule.Name)}
	w.exists = w.record.Name != "" || len(entries) > 0
	w.inherited = w.record.Inherited || w.exists && replaced(spec, s.Program)
	w.moved = len(entries) > 0 && !slices.ContainsFunc(entries, func(e inventory.Entry) bool { return e.RuleIdentity == rule.Identity })
	if w.exists && s.Stored.Object != nil && !w.record.Detached {
		uid := s.Stored.Object.GetUID()
		w.current = len(entries) == 0 && spec.Trigger.UID == uid ||
			slices.ContainsFunc(entries, func(e inventory.Entry) bool { return e.TriggerUID == uid })
	}
	return w
}

func (s Situation) generateStep(rule *engine.Rule) (step Step, needed bool, err error) {
	work := s.recordedWork(rule)
	changed := work.exists && (work.moved || edited(rule, work.record))
	resync := &resyncStep{stored: s.Stored.Object, known: work.current, ifUnmatched: fate.Unmatched}
	resync.likelyNew = s.Cause.likelyNew()
	step = Step{Rule: rule, Adoption: s.adoptionFor(rule.Name), Edited: changed || work.inherited, resync: resync}
	if work.inherited && changed {
		resync.predecessor = new(s.removed(rule.Name))
	}
	// After an edit of its identity, a rule must take its objects over before they are abandoned.
	resync.backfill = s.backfills(rule) && (s.Cause.Has(Backfill) || work.moved)
	if !work.exists && !resync.backfill && step.Adoption == nil {
		return Step{}, false, nil
	}

	if s.Stored.Object == nil || work.record.Detached && !resync.backfill {
		step.Action, step.Trigger, step.Detached = Review, s.recordedTrigger(), work.record.Detached
		if s.Stored.Gone || step.Detached {
			step.Reason = whyTriggerGone(rule, step.Detached)
		}
		return step, true, nil
	}

	step.Trigger = s.storedTrigger()
	resync.namesake = work.exists && !work.current

	recorded := work.current && rule.Synchronize && work.record.Request.Fields != ""
	if recorded {
		err = s.replay(&step, work.record.Request)
	} else {
		step.Request, err = engine.NewRequest(engine.Input{Object: s.Stored.Object})
	}
	switch {
	case recorded && rule.DecidedByTrigger:
		// An unseen update may have moved the trigger to a filter that lists only UPDATE.
		resync.operations = []admissionv1.Operation{admissionv1.Update}
	case recorded || rule.NeedsRequester:
	case resync.namesake:
		resync.operations = []admissionv1.Operation{admissionv1.Create}
	case work.current || step.Adoption != nil:
		resync.operations = []admissionv1.Operation{admissionv1.Create, admissionv1.Update}
	}

	renders := rule.Synchronize && !work.moved && (recorded || !rule.NeedsRequester) && (!resync.namesake || !s.Exempt)
	if !s.alive() || !renders && !resync.backfill {
		step.Action = Review
		return step, true, err
	}
	step.Reason = fate.NotRendered
	switch {
	case !work.current:
		resync.ifUnmatched = adoptedUnmatched(rule, step.Adoption)
	case !changed && rule.Synchronize && rule.DecidedByTrigger:
		resync.ifUnmatched = fate.TriggerLeft
	case !changed:
		resync.trustMatch = rule.Synchronize
	case step.converted(): // the version may be why an object is not rendered, and not the edit
	case work.record.Digest != "": // without a digest, nothing says that the rule ever wanted more
		step.Reason = fate.RuleEdited
		if !rule.NeedsRequester && rule.MatchEdited(work.record.Digest) {
			resync.ifUnmatched = fate.RuleEdited
		}
	}
	return step, true, err
}

// adoptedUnmatched is the reason for objects that are being adopted, if their rule
// does not apply. If Sluice wrote them all, the trigger matched then, and has left since.
func adoptedUnmatched(rule *engine.Rule, adoption *Adoption) fate.Reason {
	unwritten := func(found apply.Found) bool { return !found.Written }
	if rule.DecidedByTrigger && adoption != nil && adoption.Found != nil && !slices.ContainsFunc(adoption.Found, unwritten) {
		return fate.TriggerLeft
	}
	return fate.Unmatched
}

// replay gives a step the request that the inventory recorded, with the trigger as it is stored now.
func (s Situation) replay(step *Step, recorded sluicev1.RetainedRequest) (err error) {
	step.Retained = engine.Retained{Fields: []byte(recorded.Fields), Secret: s.Inventory.Secrets[recorded.SecretKey]}
	if recorded.SecretKey != "" && len(step.Retained.Secret) == 0 {
		return fmt.Errorf("the Secret of the inventory of %s is missing; update the trigger to restore it", step.Trigger)
	}
	step.Request, err = engine.Replay(step.Retained, s.Stored.Object)
	return err
}
