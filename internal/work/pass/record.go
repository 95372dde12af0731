package pass

import (
	"slices"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// This file edits the inventory of a pass.

// entries returns a copy of a rule's entries.
func (p *Pass) entries(rule *engine.Rule) []inventory.Entry {
	return entriesOf(&p.inventory.Spec, rule.Name)
}

func entriesOf(spec *sluicev1.InventorySpec, rule string) []inventory.Entry {
	return slices.DeleteFunc(slices.Clone(spec.Objects), func(e inventory.Entry) bool { return e.Rule != rule })
}

// knows reports whether the inventory has a record or an entry of a rule.
func (p *Pass) knows(rule *engine.Rule) bool {
	return slices.Contains(ruleNames(&p.inventory.Spec), rule.Name)
}

// ruleNames returns, sorted, the generate rules that an inventory mentions.
func ruleNames(spec *sluicev1.InventorySpec) []string {
	var names []string
	for _, record := range spec.Rules {
		names = append(names, record.Name)
	}
	for _, entry := range spec.Objects {
		if !slices.Contains(names, entry.Rule) {
			names = append(names, entry.Rule)
		}
	}
	slices.Sort(names)
	return names
}

// commit enters a step's changes in the inventory.
func (p *Pass) commit(step Step, changes []apply.Change) {
	outcomes := make([]inventory.Change, len(changes))
	for i, change := range changes {
		outcomes[i] = change.Change
	}
	p.inventory.Spec.Objects = inventory.Next(p.inventory.Spec.Objects, outcomes)
	p.describe(step)
}

// describe says in the inventory which policy and trigger it is about.
func (p *Pass) describe(step Step) {
	spec := &p.inventory.Spec
	if step.Successor == "" || spec.Trigger.UID != step.Successor {
		spec.Trigger = sluicev1.ObjectReference(step.Trigger)
	}
	program := p.options.Set.Program(p.options.Key.Policy)
	switch {
	case program != nil:
		if replaced(spec, program) {
			for i := range spec.Rules {
				spec.Rules[i].Inherited = true
			}
		}
		spec.Policy, spec.DefinitionUID = records.Policy(program), p.options.Definition
	case spec.Policy.Name == "": // objects have been adopted for a policy that is gone
		policy := p.options.Key.Policy
		spec.Policy = sluicev1.PolicyReference{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
		spec.DefinitionUID = p.options.Definition
	}
}

// replaced reports whether an inventory was written for an earlier policy of the
// same name. A policy that is not installed has no UID, and replaces none.
func replaced(spec *sluicev1.InventorySpec, program *engine.Program) bool {
	return program.UID != "" && spec.Policy.UID != "" && spec.Policy.UID != program.UID
}

// recordOf returns a rule's record, or one without a name.
func recordOf(spec *sluicev1.InventorySpec, rule string) sluicev1.InventoryRule {
	if at := indexOfRecord(spec, rule); at >= 0 {
		return spec.Rules[at]
	}
	return sluicev1.InventoryRule{}
}

func indexOfRecord(spec *sluicev1.InventorySpec, rule string) int {
	return slices.IndexFunc(spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == rule })
}

// retained returns the request that a record holds.
func (p *Pass) retained(record sluicev1.InventoryRule) engine.Retained {
	return engine.Retained{Fields: []byte(record.Request.Fields), Secret: p.inventory.Secrets[record.Request.SecretKey]}
}

// secretKey locates a rule's values in the inventory's Secret. A rule's name may be no valid key.
func secretKey(rule string) string { return records.Hash(rule) }

// putRecord stores a record with a rule's present settings. Only a synchronizing
// rule is rendered again, and so needs its request.
func (p *Pass) putRecord(rule *engine.Rule, record sluicev1.InventoryRule, request engine.Retained) {
	record.Name, record.Synchronize, record.Orphan = rule.Name, rule.Synchronize, rule.Orphan
	record.Request = sluicev1.RetainedRequest{}
	delete(p.inventory.Secrets, secretKey(rule.Name))
	if rule.Synchronize {
		record.Request.Fields = string(request.Fields)
	} else {
		record.Digest = ""
	}
	if rule.Synchronize && len(request.Secret) > 0 {
		record.Request.SecretKey = secretKey(rule.Name)
		p.inventory.Secrets[record.Request.SecretKey] = request.Secret
	}
	spec := &p.inventory.Spec
	if at := indexOfRecord(spec, rule.Name); at >= 0 {
		spec.Rules[at] = record
	} else {
		spec.Rules = append(spec.Rules, record)
	}
}

func (p *Pass) dropRecord(rule string) {
	delete(p.inventory.Secrets, secretKey(rule))
	spec := &p.inventory.Spec
	spec.Rules = slices.DeleteFunc(spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == rule })
}
