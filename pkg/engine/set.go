package engine

import (
	"cmp"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Set is an immutable collection of programs, indexed so that a request visits
// only the rules for its kind, operation and namespace.
type Set struct {
	programs []*Program
	byKey    map[Key]*Program
	rules    []*Rule
	// index holds positions in rules, in ascending order.
	index map[indexKey][]int32

	hasBackground, hasImageRules bool
	// byResource says that some rules are indexed by resource rather than by kind.
	byResource bool
	// converted leaves out the rules that list a request as it was sent.
	converted bool
	// only, if set, holds the positions of the rules to evaluate, in place of the index.
	only []int32
	// imagePolicies, if set, holds the policies that verify images, on any webhook.
	imagePolicies *Set

	exceptions []*Exception
	// excepting holds, for each rule that has any, the exceptions that name it.
	excepting        map[*Rule][]*eval.Exception
	exceptionIndexes map[*Rule]*eval.ExceptionIndex
}

// indexKey has an empty kind or namespace for rules that name none literally.
type indexKey struct {
	phase     eval.Phase
	operation uint8
	kind      string
	namespace string
}

// indexedOperations end with the empty operation, which an evaluation without a request has.
var indexedOperations = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect, ""}

// NewSet indexes programs. Cluster-wide policies go first, then each group by name.
func NewSet(programs ...*Program) *Set {
	s := &Set{programs: slices.Clone(programs), byKey: map[Key]*Program{}, index: map[indexKey][]int32{}}
	slices.SortStableFunc(s.programs, func(a, b *Program) int { return compareKeys(a.Key, b.Key) })
	for _, program := range s.programs {
		s.byKey[program.Key] = program
		for _, rule := range program.Rules {
			s.add(rule)
		}
		s.byResource = s.byResource || program.Deletion != nil && program.Deletion.Rule.Traits.SelectsResources
	}
	return s
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

// WithExceptions returns a set of the same programs with these exceptions, in
// place of any that s has. The two share their index.
func (s *Set) WithExceptions(exceptions ...*Exception) *Set {
	with := *s
	with.exceptions, with.excepting = slices.Clone(exceptions), map[*Rule][]*eval.Exception{}
	with.exceptionIndexes = map[*Rule]*eval.ExceptionIndex{}
	slices.SortStableFunc(with.exceptions, func(a, b *Exception) int { return compareKeys(a.Key, b.Key) })
	byName := map[string][]*Program{}
	for _, program := range s.programs {
		byName[program.Key.Name] = append(byName[program.Key.Name], program)
	}
	for i, exception := range with.exceptions {
		if exception.code == nil { // it was not made by CompileException, and names nothing
			continue
		}
		indexed := &eval.Exception{Key: exception.Key, Confined: exception.Confined, Index: i, Code: exception.code}
		// An exception may name a policy more than once.
		for _, name := range slices.Compact(slices.Sorted(slices.Values(exception.code.PolicyNames()))) {
			for _, program := range byName[name] {
				with.addException(program, indexed)
			}
		}
	}
	if s.imagePolicies != nil {
		with.imagePolicies = s.imagePolicies.WithExceptions(exceptions...)
	}
	return &with
}

// Among returns the set for one of several webhooks. all are the programs of every webhook,
// its own included. [Engine.Mutate] then pins no tag that one of their rules has to see.
func (s *Set) Among(all []*Program) *Set {
	if !s.hasImageRules {
		return s
	}
	var verifying []*Program
	for _, program := range all {
		if program.Admission && slices.ContainsFunc(program.Rules, func(rule *Rule) bool { return rule.Type == VerifyImages }) {
			verifying = append(verifying, program)
		}
	}
	among := *s
	among.imagePolicies = NewSet(verifying...).WithExceptions(s.exceptions...)
	return &among
}

// addException records an exception for each rule of a program that it names.
func (s *Set) addException(program *Program, exception *eval.Exception) {
	rules := program.Rules
	if program.Deletion != nil {
		rules = []*Rule{program.Deletion.Rule}
	}
	for _, rule := range rules {
		if exception.Code.Names(program.Key, rule.Name) {
			s.excepting[rule] = append(s.excepting[rule], exception)
			if s.exceptionIndexes[rule] == nil {
				s.exceptionIndexes[rule] = new(eval.ExceptionIndex)
			}
			s.exceptionIndexes[rule].Add(exception)
		}
	}
}

// ForConverted returns the set for a second copy of a request, which the API
// server has converted to another version. It leaves out the rules that
// list the version that was sent, since they judge the first copy.
func (s *Set) ForConverted() *Set {
	with := *s
	with.converted = true
	return &with
}

// Filter returns a set of the same programs and exceptions, in which only the rules that keep accepts are evaluated.
func (s *Set) Filter(keep func(*Rule) bool) *Set {
	filtered := *s
	filtered.index = make(map[indexKey][]int32, len(s.index))
	for key, positions := range s.index {
		filtered.index[key] = slices.DeleteFunc(slices.Clone(positions), func(position int32) bool { return !keep(s.rules[position]) })
	}
	return &filtered
}

// Exceptions returns the set's exceptions by namespace and name, those that name
// none of its rules included. The slice is read-only.
func (s *Set) Exceptions() []*Exception { return s.exceptions }

func (s *Set) add(rule *Rule) {
	position := int32(len(s.rules))
	s.rules = append(s.rules, rule)
	s.hasBackground = s.hasBackground || rule.IsBackground()
	s.hasImageRules = s.hasImageRules || rule.Type == VerifyImages
	s.byResource = s.byResource || rule.Traits.SelectsResources
	for _, phase := range []eval.Phase{eval.Mutating, eval.Validating, eval.Background} {
		if rule.runsIn(phase) {
			s.addToIndex(phase, rule, position)
		}
	}
}

func (s *Set) addToIndex(phase eval.Phase, rule *Rule, position int32) {
	for _, reach := range rule.code.Match.Reach() {
		if namespace := rule.Program.Key.Namespace; namespace != "" && !rule.Program.JSON {
			reach.Namespace = namespace
		}
		for i, operation := range indexedOperations {
			if reach.Operations != nil && !slices.Contains(reach.Operations, operation) {
				continue
			}
			key := indexKey{phase, uint8(i), reach.Kind, reach.Namespace}
			if positions := s.index[key]; len(positions) == 0 || positions[len(positions)-1] != position {
				s.index[key] = append(positions, position)
			}
		}
	}
}

// Programs returns the programs in the order of evaluation. The slice is read-only.
func (s *Set) Programs() []*Program { return s.programs }

// Program returns the program of that key, or nil.
func (s *Set) Program(key Key) *Program { return s.byKey[key] }

// candidates returns the positions of the rules that might match, in order.
// The result is read-only.
func (s *Set) candidates(phase eval.Phase, request *eval.Request) []int32 {
	if s.only != nil {
		return s.only
	}
	operation := uint8(slices.Index(indexedOperations, request.Operation))
	var found []int32
	merged := false
	kinds := []string{request.Parent.Kind, "", request.Resource.Resource}
	if !s.byResource {
		kinds = kinds[:2]
	}
	for _, kind := range kinds {
		for _, namespace := range [...]string{request.MatchNamespace(), ""} {
			switch positions := s.index[indexKey{phase, operation, kind, namespace}]; {
			case len(found) == 0:
				found = positions
			case len(positions) > 0:
				found, merged = slices.Concat(found, positions), true
			}
			if namespace == "" {
				break
			}
		}
	}
	if merged {
		slices.Sort(found)
		found = slices.Compact(found)
	}
	return found
}

// byProgram splits positions into those of each program.
func (s *Set) byProgram(positions []int32) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for len(positions) > 0 {
			n := 1
			for n < len(positions) && s.rules[positions[n]].Program == s.rules[positions[0]].Program {
				n++
			}
			if !yield(positions[:n]) {
				return
			}
			positions = positions[n:]
		}
	}
}
