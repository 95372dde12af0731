package webhookconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// defaultMaxBytes leaves room for metadata in the 1.5 MiB that etcd stores.
	defaultMaxBytes = 1 << 20
	// A policy counts as large, and is the first to be left out, if it needs more
	// than the size limit divided by largePolicyDivisor.
	largePolicyDivisor = 8
)

// policySize is a policy, and the bytes that it would need by itself.
type policySize struct {
	program *engine.Program
	bytes   int
}

// overSizeLimit returns the policies to leave out so that the webhooks of the rest
// fit in one configuration. Otherwise the API server would refuse it whole, and
// one tenant could keep every later policy from being registered.
func (s *settings) overSizeLimit(programs []*engine.Program, bundle []byte, plan func([]*engine.Program) []plannedWebhook) map[*engine.Program]error {
	excess := func(programs []*engine.Program) int {
		return sizeOf(withBundle(plan(programs), bundle, nil)) - s.MaxBytes
	}
	if excess(programs) <= 0 {
		return nil
	}
	var candidates []policySize
	for _, program := range programs {
		if bytes := bytesNeeded(plan([]*engine.Program{program}), bundle); bytes > 0 {
			candidates = append(candidates, policySize{program, bytes})
		}
	}
	order := exclusionOrder(candidates, s.MaxBytes/largePolicyDivisor)
	out := map[*engine.Program]error{}
	// Policies share rules, so leaving one out may free less than its own size.
	for over := excess(programs); over > 0 && len(order) > 0; over = excess(without(programs, out)) {
		for ; over > 0 && len(order) > 0; order = order[1:] {
			over -= order[0].bytes
			out[order[0].program] = fmt.Errorf("the webhook configuration has no room for the %d bytes that the policy needs, within --webhook-configuration-max-bytes (%d)",
				order[0].bytes, s.MaxBytes)
		}
	}
	// Leaving out a policy that shares its webhook often frees nothing, so those are
	// put back if they all fit.
	fewer := maps.Clone(out)
	maps.DeleteFunc(fewer, func(p *engine.Program, _ error) bool { return !p.OwnWebhook })
	if excess(without(programs, fewer)) <= 0 {
		return fewer
	}
	return out
}

// bytesNeeded returns the size of one policy's webhooks. Of a shared webhook it
// counts only the rules and selectors, which are what the policy adds.
func bytesNeeded(webhooks []plannedWebhook, bundle []byte) (bytes int) {
	for _, w := range webhooks {
		if w.owner != nil {
			bytes += sizeOf(withBundle([]plannedWebhook{w}, bundle, nil))
		} else {
			bytes += sizeOf([]webhook{{Rules: w.Rules, NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector}})
		}
	}
	return bytes
}

// exclusionOrder sorts policies in the order in which they are left out. Those
// larger than limit come first. Then come the namespaced ones, each time the largest
// of the namespace that still needs most, and last the cluster-wide ones. The order
// depends on nothing else, so that all leaders agree on it.
func exclusionOrder(policies []policySize, limit int) []policySize {
	slices.SortStableFunc(policies, func(a, b policySize) int { return cmp.Compare(a.bytes, b.bytes) })
	// share is what a policy and the smaller ones of its namespace need together.
	share, sum := map[*engine.Program]int{}, map[string]int{}
	for _, p := range policies {
		sum[p.program.Key.Namespace] += p.bytes
		share[p.program] = sum[p.program.Key.Namespace]
	}
	class := func(p policySize) int {
		switch {
		case p.bytes > limit && p.program.Key.Namespace != "":
			return 0
		case p.bytes > limit:
			return 1
		case p.program.Key.Namespace != "":
			return 2
		}
		return 3
	}
	slices.SortStableFunc(policies, func(a, b policySize) int {
		return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(share[b.program], share[a.program]))
	})
	return policies
}

// sizeOf measures JSON, which is longer than what is stored.
func sizeOf(webhooks []webhook) int {
	encoded, _ := json.Marshal(webhooks) // API types always encode
	return len(encoded)
}

func without(programs []*engine.Program, out map[*engine.Program]error) []*engine.Program {
	return slices.DeleteFunc(slices.Clone(programs), func(p *engine.Program) bool { return out[p] != nil })
}
