package catchup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/jsonsize"
	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// These bound the triggers that are held, with their objects, for one read of the
// UpdateRequests. They are two pages of objects.
const (
	maxCandidates     = 2 * cluster.PageSize
	maxCandidateBytes = 2 * cluster.PageBytes
)

// Cluster is where triggers are listed.
type Cluster interface {
	stored.Cluster
	Metadata() metadata.Interface
}

// Filter says which stored objects are exempt from all policies.
type Filter interface {
	ExemptsKind(kind schema.GroupVersionKind) bool
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
}

// Selector says whether the API server would send Sluice a stored object's requests.
type Selector interface {
	Selects(ctx context.Context, object *unstructured.Unstructured) (bool, error)
}

// Dispatcher stores work as UpdateRequests.
type Dispatcher interface {
	Store(ctx context.Context, work []updaterequest.Recovered) error
}

// Scanner finds and stores the work that admission missed. Only Conditions is optional.
type Scanner struct {
	Engine     *engine.Engine
	Cluster    Cluster
	Filter     Filter
	Webhooks   Selector
	Conditions engine.SharedConditions
	Records    *records.Client
	Dispatcher Dispatcher
}

// Outcome is what a scan did.
type Outcome struct {
	// Stored counts the triggers that were stored, once for each policy.
	Stored int
	// Missed is what cannot be caught up.
	Missed []Missed
	// Waited is the time that went to waiting for replicas and for the dispatcher.
	Waited time.Duration
}

// Search says what a scan looks for.
type Search struct {
	// Rules are the rules of Set whose work is looked for.
	Set   *engine.Set
	Rules Rules
	// Since is the time of the first write that counts.
	Since time.Time
	// AwaitStored returns once the replicas have stored the work of all that they
	// have admitted so far. Without it, work that waits in their memory is stored twice.
	AwaitStored func(context.Context)
}

// CatchUp stores the work that a search finds, unless it has been handled. It can be
// repeated. After an error it goes on with the next kind, and the Outcome covers the
// kinds that it could scan.
func (s *Scanner) CatchUp(ctx context.Context, search Search) (Outcome, error) {
	search.Since = search.Since.Truncate(time.Second)
	sc := &scan{Scanner: s, Search: search}
	sources, err := sc.sources(ctx)
	failures := []error{err}
	for _, from := range sources {
		if err := sc.list(ctx, from); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", from.resource.Resource.GroupResource(), err))
		}
	}
	failures = append(failures, sc.flush(ctx))
	return sc.outcome, errors.Join(failures...)
}

// scan is one call of CatchUp.
type scan struct {
	*Scanner
	Search

	candidates     []candidate
	candidateBytes int
	outcome        Outcome
}

// source is one list of objects, and the rules that may match them.
type source struct {
	resource engine.APIResource
	// namespace is that of the rules' policies, or empty for cluster-wide ones.
	namespace string
	rules     map[*engine.Rule]bool
}

// candidate is an object with writes that fire rules, or may have.
type candidate struct {
	version string
	// writes are in the order of writesOf.
	writes []firedWrite
}

type firedWrite struct {
	write
	engine.UnseenWork
}

// sources groups the rules, so that policies share one list of each kind.
func (s *scan) sources(ctx context.Context) (sources []*source, failed error) {
	type key struct {
		resource  schema.GroupVersionResource
		namespace string
	}
	byKey := map[key]*source{}
	for _, program := range s.Set.Programs() {
		for _, rule := range program.Rules {
			if _, wanted := s.Rules[rule]; !wanted {
				continue
			}
			resources, err := stored.Resources(ctx, s.Cluster, "", writesOnly(rule))
			if err != nil {
				failed = err
			}
			for _, resource := range resources {
				k := key{resource.Resource, program.Key.Namespace}
				if byKey[k] == nil {
					byKey[k] = &source{resource: resource, namespace: k.namespace, rules: map[*engine.Rule]bool{}}
					sources = append(sources, byKey[k])
				}
				byKey[k].rules[rule] = true
			}
		}
	}
	return slices.DeleteFunc(sources, func(from *source) bool { return s.Filter.ExemptsKind(from.resource.Kind) }), failed
}

// writesOnly returns a copy of a rule that has only its subscriptions to CREATE and UPDATE.
func writesOnly(rule *engine.Rule) *engine.Rule {
	narrowed := &engine.Rule{Program: rule.Program}
	for _, subscription := range rule.Subscriptions {
		operations := subscription.Operations
		if len(operations) == 0 || slices.Contains(operations, admissionv1.Create) || slices.Contains(operations, admissionv1.Update) {
			narrowed.Subscriptions = append(narrowed.Subscriptions, subscription)
		}
	}
	return narrowed
}

// list considers each object of a source.
func (s *scan) list(ctx context.Context, from *source) error {
	objects := s.Cluster.Dynamic().Resource(from.resource.Resource).Namespace(from.namespace)
	metadataClient := s.Cluster.Metadata().Resource(from.resource.Resource).Namespace(from.namespace)
	written := func(object metav1.Object) bool { return len(s.writesFor(from, object)) > 0 }
	for object, err := range cluster.ObjectsWhere(ctx, objects, metadataClient, written) {
		switch {
		case apierrors.IsNotFound(err): // the kind has gone, and its objects with it
			return nil
		case apierrors.IsForbidden(err):
			s.recordUnlistable(from)
			return nil
		case err != nil:
			return err
		}
		if err := s.consider(ctx, from, object); err != nil {
			return err
		}
		if len(s.candidates) < maxCandidates && s.candidateBytes < maxCandidateBytes {
			continue
		}
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// recordUnlistable records that the triggers of a source cannot be looked for.
func (s *scan) recordUnlistable(from *source) {
	apiVersion, kind := from.resource.Kind.ToAPIVersionAndKind()
	for rule := range from.rules {
		s.outcome.Missed = append(s.outcome.Missed, Missed{
			Policy: records.Policy(rule.Program), Rule: rule.Name, Time: s.Since,
			Trigger: sluicev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: from.namespace},
			Reason:  fmt.Sprintf("Sluice may not list %s", from.resource.Resource.GroupResource()),
		})
	}
}

// writesFor returns those of an object's writes that a rule of a source may have missed.
func (s *scan) writesFor(from *source, object metav1.Object) []write {
	return slices.DeleteFunc(writesOf(object), func(w write) bool {
		if w.at.Before(s.Since) {
			return true
		}
		for rule := range from.rules {
			if s.Rules[rule].mayHaveMissed(w) {
				return false
			}
		}
		return true
	})
}

// consider makes an object a candidate if its recent writes fire rules.
func (s *scan) consider(ctx context.Context, from *source, object *unstructured.Unstructured) error {
	// An object without a UID is computed on request, and was never admitted.
	if object.GetUID() == "" || object.GetDeletionTimestamp() != nil {
		return nil
	}
	if s.Filter.ExemptsObject(from.resource.Kind, object.GetNamespace(), object.GetName()) {
		return nil
	}
	if selected, err := s.Webhooks.Selects(ctx, object); !selected {
		return err
	}
	c := candidate{version: object.GetResourceVersion()}
	for _, w := range s.writesFor(from, object) {
		unseen := engine.UnseenWrite{Operation: w.operation, Resource: from.resource.Resource, Object: object, Own: w.own, Conditions: s.Conditions}
		inForce := func(rule *engine.Rule) bool { return from.rules[rule] && s.Rules[rule].mayHaveMissed(w) }
		work, err := s.Engine.TriggeredUnseen(ctx, s.Set, unseen, inForce)
		if err != nil {
			return fmt.Errorf("evaluating %s: %w", object.GetName(), err)
		}
		if len(work.Fired)+len(work.Undecided) > 0 {
			c.writes = append(c.writes, firedWrite{w, work})
		}
	}
	if len(c.writes) > 0 {
		s.candidates = append(s.candidates, c)
		s.candidateBytes += jsonsize.AsText(object.Object)
	}
	return nil
}

// flush stores the work of the candidates that have not been handled. Admission
// queues a write's work before the API server stores the write. Once that work has
// left the queues, there is therefore an UpdateRequest for every candidate that was handled.
func (s *scan) flush(ctx context.Context) error {
	candidates := s.candidates
	s.candidates, s.candidateBytes = nil, 0
	if len(candidates) == 0 {
		return nil
	}
	if s.AwaitStored != nil {
		start := time.Now()
		s.AwaitStored(ctx)
		s.outcome.Waited += time.Since(start)
	}
	known, err := readHandledWork(ctx, s.Records)
	if err != nil {
		return err
	}
	var all []updaterequest.Recovered
	for _, c := range candidates {
		recovered, err := s.unhandled(ctx, c, known)
		if err != nil {
			return err
		}
		all = append(all, recovered...)
	}
	start := time.Now()
	err = s.Dispatcher.Store(ctx, all)
	s.outcome.Waited += time.Since(start)
	if err != nil {
		return err
	}
	s.outcome.Stored += len(all)
	return nil
}

// unhandled returns a candidate's work, and records what cannot be caught up.
// A rule runs at most once, since each run would see the same stored object.
func (s *scan) unhandled(ctx context.Context, c candidate, known handledWork) ([]updaterequest.Recovered, error) {
	var recovered []updaterequest.Recovered
	claimedRules := map[*engine.Rule]bool{}
	for _, w := range c.writes {
		trigger := sluicev1.ObjectReference(w.Request.Ref())
		claim := func(rule *engine.Rule) (bool, error) {
			if claimedRules[rule] || known.covers(ruleTrigger{rule.Program.UID, rule.Name, trigger.UID}, w.write, c.version) {
				return false, nil
			}
			if rule.Type == engine.Generate && w.operation == admissionv1.Create {
				ran, err := hasRun(ctx, s.Records, records.Policy(rule.Program), rule.Name, trigger)
				if ran || err != nil {
					return false, err
				}
			}
			claimedRules[rule] = true
			return true, nil
		}
		for _, rule := range w.Fired {
			claimed, err := claim(rule)
			if err != nil {
				return nil, err
			}
			if claimed {
				recovered = withRule(recovered, w.Request, rule)
			}
		}
		for _, undecided := range w.Undecided {
			claimed, err := claim(undecided.Rule)
			if err != nil {
				return nil, err
			}
			if claimed {
				s.outcome.Missed = append(s.outcome.Missed, Missed{
					Policy: records.Policy(undecided.Rule.Program), Rule: undecided.Rule.Name,
					Trigger: trigger, Operation: w.operation, Time: w.at, Reason: "the rule needs " + undecided.Needs,
				})
			}
		}
	}
	return recovered, nil
}

// withRule adds a rule to the work of its request, policy and type.
func withRule(all []updaterequest.Recovered, request *engine.Request, rule *engine.Rule) []updaterequest.Recovered {
	for i := range all {
		if work := &all[i].Work; all[i].Request == request && work.Program == rule.Program && work.Type == rule.Type {
			work.Rules = append(work.Rules, rule)
			return all
		}
	}
	work := engine.Work{Program: rule.Program, Type: rule.Type, Rules: []*engine.Rule{rule}}
	return append(all, updaterequest.Recovered{Request: request, Work: work})
}
