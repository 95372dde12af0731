package compiled

import (
	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Rule is a compiled rule. The fields of the first group are documented at engine.Rule.
type Rule struct {
	Name, WrittenName string
	Type              model.RuleType
	Traits            model.Traits
	Subscriptions     []model.Subscription
	Lookups           []string
	Synchronize       bool
	TriggerDigest     string
	Backfill          bool
	Targets           []model.Subscription
	Orphan            bool
	ServerSideApply   bool
	Identity          string
	Digest            string
	NeedsRequester    bool
	FollowsTrigger    bool
	DecidedByTrigger  bool
	CopiesLists       bool
	Generates         []model.Ref
	Copies            []model.KindSelector

	// Logic holds the JSON values in the policy that decide the rule's verdict. The
	// engine searches them for the fields that a scale subresource can change.
	Logic []any

	Code
}

// Code is the executable part of a rule. A request passes through Match, then Gate,
// and then the body for the phase.
//
// With many policies, a review spends more time fetching rules from memory than
// evaluating them. So the fields that a passing validation reads come first.
type Code struct {
	Match Matcher
	Gate  eval.Gate
	// Unconditional says that Gate admits every request and binds nothing, unless there are exceptions or mocks.
	Unconditional bool
	// Action says where a violation denies the request.
	Action validate.Action
	// Properties are for reports.
	Properties *template.Template

	// The bodies. A rule has one for each phase of its type.
	Validator eval.Validator
	Mutator   eval.Mutator
	Generator generate.Body
	Existing  mutate.Existing

	// ViolatedBefore, if set, reports whether an update that Validator has failed only keeps the old object's violations.
	ViolatedBefore func(s *eval.State) bool
	// ListsAsSent reports whether the rule lists a request in the version that its client sent.
	ListsAsSent func(request *eval.Request) bool
	// ErrorIsViolation says that an expression which fails on the object denies it even under
	// failurePolicy: Ignore. Otherwise an object could pass by lacking the field that is checked.
	ErrorIsViolation bool
	// QuietWhenIgnored says that an error in a mutation gives no warning under failurePolicy: Ignore.
	QuietWhenIgnored bool
	// SpeaksForPolicy says that denials, warnings and reports name only the rule's policy.
	SpeaksForPolicy bool

	// RawProperties are Properties before substitution.
	RawProperties map[string]string
	// RawMessage is a validate rule's message before substitution.
	RawMessage string

	// Listed, if set, is the part of Match that fires the rule. The other requests
	// can only take a trigger out of the rule.
	Listed Matcher
	// SkipOwn ignores the requests that background work makes.
	SkipOwn bool
	// OnDelete fires the rule on a deletion, which otherwise only removes what was generated.
	OnDelete bool

	// View, if set, is how the expressions of a copy for Pod controllers see the object.
	View  eval.View
	Reads Reads
}

// Matcher decides which requests a rule applies to.
type Matcher interface {
	Check(s *eval.State) (match.Mismatch, error)
	Reach() []match.Reach
}

// AllOperations are the operations that a request can have.
var AllOperations = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Connect, admissionv1.Delete}

// Annotate adds the rule's report properties, as written if they do not resolve.
func (c *Code) Annotate(s *eval.State, outcome *eval.Outcome) {
	if c.Properties == nil {
		return
	}
	resolved, err := c.Properties.Eval(&s.Scope)
	if err == nil {
		err = s.Spend(resolved.Size(s.Remaining()))
	}
	if err != nil {
		resolved = value.FromStringMap(c.RawProperties)
	}
	properties := make(map[string]string, len(c.RawProperties)+len(outcome.Properties))
	for _, m := range resolved.Members() {
		properties[m.Key] = m.Value.Text()
	}
	for key, text := range outcome.Properties {
		properties[key] = text
	}
	outcome.Properties = properties
}

// BindMocks binds the mocked variables of a test. The state must have mocks.
func (rule *Rule) BindMocks(s *eval.State) {
	own, found := s.Mocks.ByRule[rule.Name]
	if !found {
		own = s.Mocks.ByRule[rule.WrittenName]
	}
	// Those for all rules are in the request already.
	s.SetRequest(s.WithMocked(own))
	s.Mocked = s.Mocks.Variables
	if !own.IsNull() {
		s.Mocked = value.Overlay(s.Mocked, own)
	}
	for _, m := range s.Mocked.Without("request").Members() {
		builtIn, _, _ := s.Lookup(m.Key) // a mock replaces a variable that fails
		s.Bind(m.Key, value.Overlay(builtIn, m.Value), scope.FromPolicy)
	}
}
