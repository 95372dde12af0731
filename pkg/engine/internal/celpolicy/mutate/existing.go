package mutate

import (
	"errors"

	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Existing finds and patches the targets of a policy. It implements mutate.Existing.
//
// A request that triggers the policy patches all its targets. A backfill has no request, and
// treats each target as its own trigger, unless the target expression needs a real trigger.
type Existing struct {
	mutations  *Mutations
	expression *cel.Expr
	rules      []targetRule
	conditions []*cel.Expr
	// matched says that the targets are the objects that the policy matches.
	matched bool
}

// HasTargets reports whether a policy names other objects than those it matches.
func HasTargets(spec *policiesv1.MutatingPolicySpec) bool {
	in := spec.TargetMatchConstraints
	return in != nil && (len(in.ResourceRules) > 0 || in.Expression != "")
}

// CompileExisting compiles a policy's mutations, and what selects its targets.
func CompileExisting(c *common.Compiler, spec *policiesv1.MutatingPolicySpec) *Existing {
	path := field.NewPath("spec")
	e := &Existing{mutations: Compile(c, spec), conditions: c.Conditions(spec.TargetMatchConditions, path.Child("targetMatchConditions"))}
	switch in, at := spec.TargetMatchConstraints, path.Child("targetMatchConstraints"); {
	case HasTargets(spec):
		e.rules = compileTargetRules(c.Builder, &in.MatchResources, at)
		if in.Expression != "" {
			e.expression = c.Expr(in.Expression, at.Child("expression"), types.NewMapType(types.StringType, types.DynType))
		}
	case spec.MatchConstraints != nil:
		e.matched = true
		e.rules = compileTargetRules(c.Builder, spec.MatchConstraints, path.Child("matchConstraints"))
	}
	return e
}

// NeedsTrigger reports whether targets cannot be found without a trigger.
func (e *Existing) NeedsTrigger() bool { return e.expression != nil }

// Subscriptions returns the resources that the target rules name.
func (e *Existing) Subscriptions() (all []match.Subscription) {
	for i := range e.rules {
		all = append(all, e.rules[i].match.Subscriptions()...)
	}
	return all
}

// Matcher matches a request as a trigger, and a stored object as a target.
type Matcher struct {
	*match.Constraints
	rules []targetRule
}

// OrTrigger returns the matcher for a policy whose targets need no trigger.
func (e *Existing) OrTrigger(triggers *match.Constraints) Matcher { return Matcher{triggers, e.rules} }

// Check says why the request is not matched, if it is not.
func (m Matcher) Check(s *eval.State) (match.Mismatch, error) {
	if s.Operation != "" {
		return m.Constraints.Check(s)
	}
	served, err := servedKind(s)
	for i := 0; i < len(m.rules) && err == nil; i++ {
		var selected bool
		if selected, err = m.rules[i].selects(s, served, s.Namespace, s.Object); selected {
			return "", nil
		}
	}
	return "the object is not a target", err
}

func servedKind(s *eval.State) (eval.APIResource, error) {
	return s.Cluster().ResourceFor(s.Context(), s.Kind.GroupVersion().String(), s.Kind.Kind)
}

// EachTarget implements mutate.Existing.
func (e *Existing) EachTarget(s *eval.State, visit func(mutate.Target)) error {
	f := finder{State: s, visit: visit, seen: map[targetKey]bool{}}
	switch {
	case e.expression != nil:
		objects, err := e.evaluate(s)
		f.fail(err)
		for _, object := range objects {
			f.fail(f.addResult(e.rules, object))
		}
	case s.Operation == "":
		f.fail(e.itself(&f))
	default:
		for i := range e.rules {
			f.fail(f.list(&e.rules[i]))
		}
	}
	return errors.Join(f.errs...)
}

// itself adds the object of a pass without a request, if it is a target.
func (e *Existing) itself(f *finder) error {
	served, err := servedKind(f.State)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: f.Object.Map()}
	for i := range e.rules {
		f.fail(f.consider(&e.rules[i], served, object))
	}
	return nil
}

// evaluate returns the objects that the target expression gives.
func (e *Existing) evaluate(s *eval.State) ([]value.Value, error) {
	defer s.Restore(s.Save())
	s.SetRequest(AsUpdate(s.Request))
	a := e.mutations.policy.Activate(s)
	defer a.Release()
	result, err := a.Eval(e.expression)
	if err != nil {
		return nil, err
	}
	found, err := cel.ToValue(result)
	if err != nil || found.IsNull() {
		return nil, err
	}
	if items, list := found.Get("items"); list && found.At("metadata", "name").Str() == "" {
		return items.Items(), nil
	}
	return []value.Value{found}, nil
}

// AsUpdate presents an evaluation that has no request as an UPDATE that changes nothing.
func AsUpdate(request *eval.Request) *eval.Request {
	if request.Operation != "" {
		return request
	}
	update := *request
	update.Operation, update.OldObject = admissionv1.Update, request.Object
	update.Doc = update.Doc.With("operation", value.String(string(admissionv1.Update))).With("oldObject", request.Object)
	return &update
}

// Focus returns what expressions see of a target: it is `object`, there is no
// `oldObject`, `namespaceObject` is its Namespace, and `request` stays the trigger's.
func Focus(trigger *eval.Request, target value.Value) *eval.Request {
	focused := *AsUpdate(trigger)
	focused.Object, focused.OldObject = target, value.Value{}
	focused.Parent, focused.Namespace = kindOf(target), target.At("metadata", "namespace").Str()
	return &focused
}

// meetsConditions evaluates the matchConditions as if the trigger's request had
// been for the target. For any target but the trigger itself, it changes nothing.
func (e *Existing) meetsConditions(s *eval.State, target value.Value) (bool, error) {
	policy := e.mutations.policy
	if !e.matched || len(policy.Conditions) == 0 {
		return true, nil
	}
	request := *s.Request
	name, kind := target.At("metadata", "name"), kindOf(target)
	if name.Str() != request.Name || request.Namespace != request.Doc.At("namespace").Str() || kind != request.Kind {
		served, err := s.Cluster().ResourceFor(s.Context(), kind.GroupVersion().String(), kind.Kind)
		if err != nil {
			return false, err
		}
		described, err := value.From(map[string]any{
			"name": name.Str(), "namespace": request.Namespace,
			"kind": metav1.GroupVersionKind(kind), "resource": metav1.GroupVersionResource(served.Resource),
		})
		if err != nil {
			return false, err
		}
		request.Doc = value.Overlay(request.Doc, described)
		if request.Operation != admissionv1.Create {
			request.Doc = request.Doc.With("oldObject", target)
		}
	}
	request.OldObject = request.Doc.At("oldObject")
	defer s.Restore(s.Save())
	s.SetRequest(request.WithObject(target))
	return policy.Holds(s)
}

// skipped is the outcome for a target that conditions leave out.
var skipped = eval.Outcome{Status: eval.Skip, Message: "skip"}

// Patch mutates a target. The request in s must be the one that Focus returns for it.
func (e *Existing) Patch(s *eval.State, _ int, object value.Value) (value.Value, eval.Outcome) {
	switch holds, err := e.meetsConditions(s, object); {
	case err != nil:
		return object, failed(err)
	case !holds:
		return object, skipped
	}
	a := e.mutations.policy.Activate(s)
	defer a.Release()
	a.Rebind(cel.OldObject.Name, types.NullValue)
	switch holds, _, err := a.All(e.conditions); {
	case err != nil:
		return object, failed(err)
	case !holds:
		return object, skipped
	}
	return e.mutations.apply(s, a, object)
}
