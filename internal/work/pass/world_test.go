package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// world runs real passes as the controller does, and checks each deletion against the model.
type world struct {
	model
	t       *testing.T
	cluster *memoryCluster
	runner  Runner
	// events is what has happened, for the message of a failure.
	events []string

	programs map[engine.Key]*engine.Program
	// lastSaid and since are what the controller's history knows of each rule.
	lastSaid map[ruleID]*engine.Rule
	since    map[ruleID]time.Time
	// inGrace holds the policies whose removals have yet to take effect.
	inGrace sets.Set[engine.Key]
	// requests is the unfinished work that admission stored, oldest first.
	requests []*admitted
	// running is the rule whose step is under way.
	running ruleID
	// cause is that of every resync.
	cause Cause
}

// admitted is one rule's part of an UpdateRequest.
type admitted struct {
	rule       ruleID
	retract    bool
	operation  admissionv1.Operation
	trigger    engine.Ref
	retained   engine.Retained
	at         time.Time
	unrecorded bool
}

func keyOf(policy engine.Key, trigger string) inventory.Key {
	return inventory.Key{Policy: policy, Kind: "ConfigMap", Namespace: "in", Name: trigger}
}

func (a *admitted) key() inventory.Key { return keyOf(a.rule.policy, a.trigger.Name) }

func newWorld(t *testing.T) *world {
	w := &world{
		model:    newModel(),
		t:        t,
		programs: map[engine.Key]*engine.Program{},
		lastSaid: map[ruleID]*engine.Rule{},
		since:    map[ruleID]time.Time{},
		inGrace:  sets.New[engine.Key](),
		cause:    Periodic,
	}
	w.cluster = &memoryCluster{
		objects:     map[string]*storedObject{},
		inventories: map[string]*sluicev1.Inventory{},
		fault:       never,
		created:     func(object *unstructured.Unstructured) { w.made.Insert(object.GetUID()) },
		deleting:    w.checkDeletion,
	}
	client, err := records.NewClient(&rest.Config{Host: "http://localhost", Transport: w.cluster}, "sluice")
	w.must(err)
	w.runner = Runner{
		Engine:      engine.New(w.cluster, engine.Options{}),
		Cluster:     w.cluster,
		Inventories: inventory.Store{Client: client},
		Holders:     inventory.NewHolders(),
	}
	return w
}

func never(string) fault { return noFault }

func (w *world) log(format string, args ...any) {
	w.events = append(w.events, fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("after\n%s\n%s", strings.Join(w.events, "\n"), fmt.Sprintf(format, args...))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.fail("%v", err)
	}
}

func (w *world) checkDeletion(object *unstructured.Unstructured) {
	if objection := w.objection(w.running, object); objection != "" {
		w.fail("%v deleted %s, but %s", w.running, object.GetName(), objection)
	}
}

func (w *world) set() *engine.Set {
	return engine.NewSet(slices.Collect(maps.Values(w.programs))...)
}

func configMap(namespace, name string, data map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": namespace, "name": name}, "data": data,
	}}
}

// putRule adds or edits a rule.
func (w *world) putRule(id ruleID, rule modelRule) {
	w.log("%v is now %+v", id, rule)
	before, existed := w.rules[id]
	moved := id.policy == classicPolicy && before.prefix != rule.prefix
	if !existed || moved || !before.prunesOnRemoval() || !rule.prunesOnRemoval() {
		w.cluster.nextVersion()
		w.since[id] = w.cluster.now()
	}
	w.rules[id] = rule
	w.install(id.policy)
}

// removeRule deletes the policy along with its last rule.
func (w *world) removeRule(id ruleID) {
	rule, exists := w.rules[id]
	if !exists {
		return
	}
	w.log("%v is removed", id)
	w.removed[id], w.predecessors[id] = rule, rule
	w.lastSaid[id] = w.programs[id.policy].Rule(id.name)
	delete(w.rules, id)
	w.inGrace.Insert(id.policy)
	w.install(id.policy)
}

// replacePolicy deletes a policy and creates it again, unchanged.
func (w *world) replacePolicy(policy engine.Key) {
	w.log("%v is replaced", policy)
	for id, rule := range w.rules {
		if id.policy == policy {
			w.predecessors[id], w.lastSaid[id] = rule, w.programs[policy].Rule(id.name)
		}
	}
	delete(w.programs, policy)
	w.install(policy)
}

func (w *world) install(policy engine.Key) {
	w.dropStaleClaims()
	manifest := w.manifest(policy)
	if manifest == "" {
		delete(w.programs, policy)
		return
	}
	w.installManifest(policy, manifest)
}

// installManifest creates or edits a policy, without telling the model.
func (w *world) installManifest(policy engine.Key, manifest string) {
	object := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(manifest), object))
	object.SetUID(w.cluster.newUID())
	if before := w.programs[policy]; before != nil {
		object.SetUID(before.UID)
	}
	program, err := w.runner.Engine.Compile(object)
	w.must(err)
	w.programs[policy] = program
}

// putTrigger creates or updates a trigger.
func (w *world) putTrigger(name, target string, active bool) {
	trigger := configMap("in", name, map[string]any{"target": target})
	if active {
		trigger.SetLabels(map[string]string{"active": "yes"})
	}
	input := engine.Input{Operation: admissionv1.Create, Object: trigger}
	trigger.SetUID(w.cluster.newUID())
	if old := w.triggers[name]; old != nil {
		input.Operation, input.OldObject = admissionv1.Update, old
		trigger.SetUID(old.GetUID())
	}
	w.log("%s trigger %s (%s), with target %s and active %t", input.Operation, name, trigger.GetUID(), target, active)
	w.triggers[name] = trigger
	w.admit(input, trigger)
}

func (w *world) deleteTrigger(name string) {
	if old := w.triggers[name]; old != nil {
		w.log("DELETE trigger %s", name)
		delete(w.triggers, name)
		w.admit(engine.Input{Operation: admissionv1.Delete, OldObject: old}, old)
	}
}

// admit stores the work that a write of a trigger causes.
func (w *world) admit(input engine.Input, trigger *unstructured.Unstructured) {
	w.dropStaleClaims()
	input.Resource = configMaps.Resource
	request, err := engine.NewRequest(input)
	w.must(err)
	all, _, err := w.runner.Engine.Triggered(w.t.Context(), w.set(), request)
	w.must(err)
	for _, work := range all {
		rules := slices.Concat(work.Retract, work.Rules)
		for i, rule := range rules {
			w.requests = append(w.requests, &admitted{
				rule:      ruleID{work.Program.Key, rule.Name},
				retract:   i < len(work.Retract),
				operation: input.Operation,
				trigger:   engine.Ref(apply.ReferenceTo(trigger)),
				retained:  request.Retain(rules),
				at:        w.cluster.now(),
			})
		}
	}
}

// restart loses all that is not stored.
func (w *world) restart() {
	w.log("restart")
	w.runner.Holders = inventory.NewHolders()
	for _, name := range slices.Sorted(maps.Keys(w.cluster.inventories)) {
		w.runner.Holders.AddStored(&w.cluster.inventories[name].Spec)
	}
	for _, request := range w.requests {
		request.unrecorded = true
	}
}

// requestStep returns a request's step, unless there is nothing left for it to do.
func (w *world) requestStep(a *admitted) (step Step, needed bool) {
	rule := generateRule(w.programs[a.rule.policy], a.rule.name)
	stored := w.triggers[a.trigger.Name]
	gone := stored == nil || stored.GetUID() != a.trigger.UID
	if rule == nil || a.retract && !rule.Synchronize || !a.retract && gone {
		return Step{}, false
	}
	step = Step{Rule: rule, Trigger: a.trigger, Retained: a.retained, Detached: gone, Reason: fate.TriggerChanged}
	if a.retract {
		step.Action, step.Reason = Retract, fate.TriggerLeft
	}
	if gone && stored != nil {
		step.Successor = stored.GetUID()
	}
	if a.operation == admissionv1.Delete {
		stored = nil
	} else if gone {
		stored = configMap("in", a.trigger.Name, nil)
		stored.SetUID(a.trigger.UID)
	}
	var err error
	step.Request, err = engine.Replay(a.retained, stored)
	w.must(err)
	return step, true
}

func (w *world) resyncSteps(p *Pass, key inventory.Key, adoption *Adoption) ([]Step, error) {
	inv, err := p.Inventory(w.t.Context())
	if err != nil {
		return nil, err
	}
	s := w.situation(key, inv)
	s.Adoption = adoption
	return ResyncSteps(s)
}

func (w *world) situation(key inventory.Key, inv *inventory.Inventory) Situation {
	stored := w.triggers[key.Name]
	return Situation{
		Cause:     w.cause,
		Program:   w.programs[key.Policy],
		Inventory: inv,
		Trigger:   engine.Ref{APIVersion: "v1", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: w.triggerUID(key)},
		Stored:    StoredTrigger{Object: stored, Gone: stored == nil},
		Removed: func(name string) RemovedRule {
			last := w.lastSaid[ruleID{key.Policy, name}]
			switch {
			case w.inGrace.Has(key.Policy):
				return RemovedRule{Reason: fate.RemovalPending}
			case last == nil:
				return RemovedRule{Reason: fate.RemovalUnknown}
			}
			standIn := *last
			standIn.Program = nil
			return RemovedRule{Reason: fate.RuleRemoved, Rule: &standIn}
		},
	}
}

// triggerUID relies on the key of a lost trigger being named after its UID.
func (w *world) triggerUID(key inventory.Key) types.UID {
	if stored := w.triggers[key.Name]; stored != nil {
		return stored.GetUID()
	}
	return types.UID(key.Name)
}

// work runs one pass for a key: its requests, and then perhaps a resync that adopts some objects.
func (w *world) work(key inventory.Key, resync bool, found ...apply.Found) error {
	ctx := w.t.Context()
	requests := slices.DeleteFunc(slices.Clone(w.requests), func(a *admitted) bool { return a.key() != key })
	var adoption *Adoption
	if slices.ContainsFunc(requests, func(a *admitted) bool { return a.unrecorded }) {
		adoption = &Adoption{Since: requests[0].at}
	}
	w.log("pass of %s for %s: %d requests, resync %t, %d to adopt", key.Policy.Name, key.Name, len(requests), resync, len(found))

	spared := resync && len(requests) == 0 && len(found) == 0 && w.unchanged(key)
	versionBefore := w.cluster.version
	p := w.runner.Begin(Options{Key: key, Set: w.set()})
	var errs []error
	var rendered []owner
	run := func(step Step) error {
		w.running = ruleID{key.Policy, step.Rule.Name}
		w.noteAdoptable(step)
		result := p.Run(ctx, step)
		for _, change := range result.Changes {
			w.log("    %s: %s %s (%s) %s", step.Rule.Name, change.Outcome, change.Name, change.UID, change.Decision.Why)
		}
		if result.Err != nil {
			w.log("    %s: %v", step.Rule.Name, result.Err)
		} else if step.Action == Apply && result.Skipped == "" {
			rendered = append(rendered, owner{w.running, step.Trigger.UID})
		}
		errs = append(errs, result.Err)
		return result.Err
	}
	done := sets.New[*admitted]()
	for _, request := range requests {
		step, needed := w.requestStep(request)
		step.Adoption = adoption
		if !needed || run(step) == nil {
			done.Insert(request)
		}
	}
	if len(found) > 0 {
		adoption = &Adoption{Found: found}
	}
	if resync {
		steps, err := w.resyncSteps(p, key, adoption)
		errs = append(errs, err)
		for _, step := range steps {
			_ = run(step) // errs has it
		}
	}

	if err := p.Finish(ctx); err != nil {
		w.log("    %v", err)
		for _, request := range requests {
			request.unrecorded = true
		}
		return err
	}
	// A pass that meets a fault records that.
	if spared && errors.Join(errs...) == nil && w.cluster.version != versionBefore {
		w.fail("a check would have spared a pass that wrote")
	}
	w.requests = slices.DeleteFunc(w.requests, done.Has)
	for _, o := range rendered {
		for _, stored := range w.cluster.objects {
			w.claim(o, stored.Unstructured)
		}
	}
	return errors.Join(errs...)
}

// noteAdoptable tells the model of the object that has the name which a step's rule
// gives its trigger, if its labels name a rule and a trigger that have given it that name.
func (w *world) noteAdoptable(step Step) {
	rule, exists := w.rules[w.running]
	if !exists || step.Request == nil {
		return
	}
	trigger := step.Request.Object()
	if trigger == nil {
		trigger = step.Request.OldObject()
	}
	name := rule.nameFor(trigger)
	if w.named[name] == nil {
		w.named[name] = sets.New[owner]()
	}
	w.named[name].Insert(owner{w.running, step.Trigger.UID})
	if stored := w.cluster.objects[name]; stored != nil && w.named[name].Has(w.copiedOwner[stored.GetUID()]) {
		w.adoptable.Insert(stored.GetUID())
	}
}

// adopt hands an object that has a rule's labels, and that the rule does not hold, to a resync of its trigger.
func (w *world) adopt(name string) error {
	stored := w.cluster.objects[name]
	if stored == nil {
		return nil
	}
	labelled := labelledOwner(stored.Unstructured)
	id := labelled.rule
	rule, exists := w.rules[id]
	if !exists {
		rule = w.removed[id]
	}
	found := apply.Describe(apply.ReferenceTo(stored.Unstructured), id.name, stored, w.since[id])
	holds := func(h *inventory.Holder) bool { return h.Key.Policy == id.policy && h.Rule == id.name }
	if w.inGrace.Has(id.policy) || !exists && !rule.prunesOnRemoval() || slices.ContainsFunc(w.runner.Holders.Of(found.Entry), holds) {
		return nil
	}
	for _, trigger := range w.triggers {
		if trigger.GetUID() == labelled.trigger {
			return w.work(keyOf(id.policy, trigger.GetName()), true, found)
		}
	}
	if found.Written && rule.prunesOnRemoval() {
		return w.work(keyOf(id.policy, string(labelled.trigger)), true, found)
	}
	return nil
}

// keys returns those that have an inventory or a request.
func (w *world) keys() []inventory.Key {
	keys := sets.New[inventory.Key]()
	for _, inv := range w.cluster.inventories {
		keys.Insert(inventory.KeyOfObject(inv))
	}
	for _, request := range w.requests {
		keys.Insert(request.key())
	}
	byName := func(a, b inventory.Key) int { return strings.Compare(a.ObjectName(), b.ObjectName()) }
	return slices.SortedFunc(maps.Keys(keys), byName)
}

// settle lets grace periods end, and does all work without faults until nothing is written any more.
func (w *world) settle() {
	const enoughRounds = 6
	w.log("settle")
	w.inGrace.Clear()
	for range enoughRounds {
		before := w.cluster.version
		for _, key := range w.keys() {
			w.must(w.work(key, true))
		}
		for _, name := range w.cluster.names() {
			w.must(w.adopt(name))
		}
		if w.cluster.version == before {
			clear(w.predecessors)
			return
		}
	}
	w.fail("passes keep writing")
}

// userCreates stores a user's object, in the place of any that has its name.
func (w *world) userCreates(name string, labelsOf *storedObject) {
	object := configMap("out", name, map[string]any{"from": "user"})
	if labelsOf != nil {
		object.SetLabels(labelsOf.GetLabels())
		object.SetAnnotations(labelsOf.GetAnnotations())
	}
	delete(w.cluster.objects, name)
	object = w.cluster.store(object, "kubectl")
	w.copiedOwner[object.GetUID()] = labelledOwner(object)
	w.log("a user creates %s (%s), labelled for %v", name, object.GetUID(), labelledOwner(object))
}

func (w *world) userDeletes(name string) {
	w.log("a user deletes %s", name)
	delete(w.cluster.objects, name)
}

// checkNothingIsLeft fails if an object that Sluice made has outlived all that rendered it.
func (w *world) checkNothingIsLeft() {
	w.t.Helper()
	for _, name := range w.cluster.names() {
		if w.made.Has(w.cluster.objects[name].GetUID()) && len(w.renderers(name)) == 0 {
			w.fail("%s is left, labelled for %v", name, labelledOwner(w.cluster.objects[name].Unstructured))
		}
	}
}
