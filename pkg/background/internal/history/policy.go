package history

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

// policy is what is remembered of the policies that have had one name.
type policy struct {
	Key        engine.Key `json:"key"`
	UID        types.UID  `json:"uid"`
	Generation int64      `json:"generation"`
	// Definition is the UID of the CRD that the policy was stored under.
	Definition types.UID `json:"definition,omitempty"`
	Deleted    bool      `json:"deleted,omitempty"`
	// Rules holds the generate rules that the policy has, and Removed those that it
	// or an earlier one of its name had, as they were last. Both are by name.
	Rules   map[string]Rule `json:"rules,omitempty"`
	Removed map[string]Rule `json:"removed,omitempty"`
}

// Rule is what is remembered of a generate rule.
type Rule struct {
	Synchronize bool   `json:"synchronize,omitempty"`
	Orphan      bool   `json:"orphan,omitempty"`
	Identity    string `json:"identity,omitempty"`
	CopiesLists bool   `json:"copiesLists,omitempty"`
	// Generates are the kinds that the rule is known to make.
	Generates []engine.Ref `json:"generates,omitempty"`
	// Uncertain says that the rule may have been edited unseen.
	Uncertain bool `json:"uncertain,omitempty"`
	// Since is when the rule came to mean the objects that it does, and to prune them.
	Since time.Time `json:"since"`
	// RemovedAt is when its removal was seen.
	RemovedAt time.Time `json:"removedAt,omitzero"`
}

// prunes reports whether the rule is known to take its objects with it.
func (r Rule) prunes() bool { return r.Synchronize && !r.Orphan && !r.Uncertain }

// standIn returns the rule as far as it is remembered. It has no Program.
func (r Rule) standIn(name string) *engine.Rule {
	return &engine.Rule{
		Name:        name,
		WrittenName: name,
		Type:        engine.Generate,
		Synchronize: r.Synchronize,
		Orphan:      r.Orphan,
		Identity:    r.Identity,
		CopiesLists: r.CopiesLists,
		Generates:   r.Generates,
	}
}

// version is one generation of a stored policy.
type version struct {
	uid        types.UID
	generation int64
	definition types.UID
	// program is nil if the policy does not compile.
	program *engine.Program
	// written is when the generation was stored, at the latest.
	written time.Time
}

// is reports whether the policy exists, in one generation.
func (p *policy) is(uid types.UID, generation int64) bool {
	return !p.Deleted && p.UID == uid && p.Generation == generation
}

// update moves on to a later version. AfterGap says that there may have been others between.
func (p *policy) update(next version, afterGap bool, now time.Time) {
	same := !p.Deleted && p.UID == next.uid
	if afterGap && (!same || next.generation != p.Generation+1) {
		p.markUncertain()
	}
	earlier := p.Rules
	if p.Deleted {
		earlier = p.Removed
	}
	if !same {
		p.delete(now)
	}
	p.UID, p.Generation, p.Definition, p.Deleted = next.uid, next.generation, next.definition, false
	if next.program == nil {
		p.markUncertain()
		return
	}

	rules := map[string]Rule{}
	for _, compiled := range next.program.Rules {
		if compiled.Type != engine.Generate {
			continue
		}
		rule := Rule{
			Synchronize: compiled.Synchronize,
			Orphan:      compiled.Orphan,
			Identity:    compiled.Identity,
			CopiesLists: compiled.CopiesLists,
			Generates:   compiled.Generates,
			Since:       next.written,
		}
		if before := earlier[compiled.Name]; before.prunes() && rule.prunes() && before.Identity == rule.Identity {
			rule.Since = before.Since
		}
		rules[compiled.Name] = rule
	}
	p.replaceRules(rules, now)
}

// delete notes that the policy is gone. Its rules are remembered as they are.
func (p *policy) delete(now time.Time) {
	p.replaceRules(nil, now)
	p.Deleted = true
}

func (p *policy) replaceRules(rules map[string]Rule, now time.Time) {
	for name, rule := range p.Rules {
		if _, stays := rules[name]; stays {
			continue
		}
		if p.Removed == nil {
			p.Removed = map[string]Rule{}
		}
		rule.RemovedAt = now
		p.Removed[name] = rule
	}
	p.Rules = rules
}

func (p *policy) markUncertain() {
	for name, rule := range p.Rules {
		rule.Uncertain = true
		p.Rules[name] = rule
	}
}

// lastRemoval returns when a rule was last seen to go.
func (p *policy) lastRemoval() time.Time {
	var last time.Time
	for rule := range maps.Values(p.Removed) {
		if rule.RemovedAt.After(last) {
			last = rule.RemovedAt
		}
	}
	return last
}
