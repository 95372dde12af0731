package compare

import (
	"context"
	"slices"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// patch is a mutating review in which Sluice would have changed or denied a request
// that Kyverno has already patched and admitted.
type patch struct {
	object engine.Ref
	at     time.Time
	denied bool
	rules  []*engine.Rule
	// set and again repeat the review on the object as Sluice left it.
	set   *engine.Set
	again engine.Input
}

func newPatch(request *engine.Request, response *engine.Response) *patch {
	p := &patch{object: request.Ref(), at: time.Now(), denied: response.Denied(), set: response.Asked}
	if p.object.Name == "" {
		p.object.Name = request.Outline().GenerateName + "*"
	}
	for i := range response.Results {
		if result := &response.Results[i]; result.Blocks || !p.denied && changes(result) {
			p.rules = append(p.rules, result.Rule)
		}
	}
	if !p.denied {
		attributes := request.Attributes()
		p.again = engine.Input{
			Operation: attributes.Operation, Resource: attributes.Resource, User: *attributes.User.DeepCopy(),
			Object: response.Mutated.Object(), OldObject: request.OldObject(),
		}
	}
	return p
}

func changes(result *engine.Result) bool { return result.Status == engine.Pass && !result.Unchanged }

// comparePatch counts a patch as a disagreement, unless the rule would also change its own
// output. Such a rule, as one that appends, patches again whether or not Kyverno has run it.
func (s *session) comparePatch(ctx context.Context, p *patch) {
	difference, rules := SluiceDenies, p.rules
	if !p.denied {
		difference = SluicePatches
		repeating, known := s.repeating(ctx, p)
		rules = slices.DeleteFunc(rules, func(rule *engine.Rule) bool { return !known || slices.Contains(repeating, rule) })
	}
	if len(rules) == 0 {
		s.unsaved.skip(Repeats, 1)
		return
	}
	s.unsaved.Mutations++
	for _, rule := range rules {
		s.unsaved.disagree(keyOf(rule), difference, p.object, p.at)
	}
}

// repeating returns the rules that change the patched object once more.
func (s *session) repeating(ctx context.Context, p *patch) (rules []*engine.Rule, known bool) {
	request, err := engine.NewRequest(p.again)
	if err != nil || p.object.Subresource != "" {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, interval)
	defer cancel()
	response, err := s.engine.Mutate(ctx, p.set, request)
	for i := range response.Results {
		if result := &response.Results[i]; changes(result) || result.Status == engine.Error {
			rules = append(rules, result.Rule)
		}
	}
	return rules, err == nil
}
