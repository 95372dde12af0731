package compare

import (
	"cmp"
	"slices"
	"time"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxDisagreements keeps a record well within a ConfigMap, since an entry is under 1.5 KiB.
	maxDisagreements = 300
	// maxTextBytes holds the name of any rule, and the kind, namespace and name of any object.
	maxTextBytes = 400
)

// Difference is a way in which the two engines treated a request differently.
type Difference string

// The differences. Sluice is the stricter in the first three, and Kyverno in the others.
const (
	SluiceDenies   Difference = "SluiceDenies"
	SluicePatches  Difference = "SluicePatches"
	SluiceReports  Difference = "SluiceReports"
	KyvernoDenies  Difference = "KyvernoDenies"
	KyvernoReports Difference = "KyvernoReports"
	// SluiceExempts means that Kyverno denied a request which Sluice did not judge by the policy.
	SluiceExempts Difference = "SluiceExempts"
)

// Reason says why a request, or a part of it, could not be compared.
type Reason string

// The reasons.
const (
	TooMany      Reason = "TooMany"
	NoTrace      Reason = "NoTrace"
	NotStored    Reason = "NotStored"
	ChangedAgain Reason = "ChangedAgain"
	Unreadable   Reason = "Unreadable"
	NoReport     Reason = "NoReport"
	Repeats      Reason = "Repeats"
	DeniedEarly  Reason = "DeniedEarly"
)

// Record is the outcome of comparing, summed over all replicas. It holds names,
// and no message or value of any object.
type Record struct {
	Since time.Time `json:"since"`
	// Requests counts the requests whose verdicts were compared, and Mutations those whose patches were.
	Requests  int64 `json:"requests"`
	Mutations int64 `json:"mutations"`
	// Disagreements are sorted by policy.
	Disagreements []Disagreement `json:"disagreements"`
	// Omitted counts the disagreements for which the list had no room.
	Omitted    int64            `json:"omitted,omitempty"`
	Uncompared map[Reason]int64 `json:"uncompared,omitempty"`
}

// Policy identifies a policy.
type Policy struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Disagreement counts the requests on which one rule differed in one way.
type Disagreement struct {
	Policy Policy `json:"policy"`
	// Rule is empty for a policy whose rules have no names.
	Rule       string     `json:"rule,omitempty"`
	Difference Difference `json:"difference"`
	Count      int64      `json:"count"`
	// Last and Object describe the latest of the requests.
	Last   time.Time `json:"last"`
	Object string    `json:"object"`
}

// ruleKey identifies a rule as both engines do.
type ruleKey struct {
	policy engine.Key
	name   string
}

func keyOf(rule *engine.Rule) ruleKey {
	if !rule.Traits.Named {
		return ruleKey{policy: rule.Program.Key}
	}
	return ruleKey{rule.Program.Key, rule.Name}
}

func (r *Record) disagree(rule ruleKey, difference Difference, object engine.Ref, at time.Time) {
	r.addDisagreement(Disagreement{
		Policy: Policy(rule.policy), Rule: clip.Within(rule.name, maxTextBytes), Difference: difference,
		Count: 1, Last: at.UTC().Truncate(time.Second), Object: clip.Within(object.String(), maxTextBytes),
	})
}

func (r *Record) addDisagreement(d Disagreement) {
	i, found := slices.BinarySearchFunc(r.Disagreements, d, func(a, b Disagreement) int {
		return cmp.Or(
			cmp.Compare(a.Policy.Namespace, b.Policy.Namespace), cmp.Compare(a.Policy.Name, b.Policy.Name),
			cmp.Compare(a.Policy.Kind, b.Policy.Kind), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Difference, b.Difference))
	})
	switch {
	case found:
		known := &r.Disagreements[i]
		known.Count += d.Count
		if !d.Last.Before(known.Last) {
			known.Last, known.Object = d.Last, d.Object
		}
	case len(r.Disagreements) < maxDisagreements:
		r.Disagreements = slices.Insert(r.Disagreements, i, d)
	default:
		r.Omitted += d.Count
	}
}

func (r *Record) skip(reason Reason, count int64) {
	if r.Uncompared == nil {
		r.Uncompared = map[Reason]int64{}
	}
	r.Uncompared[reason] += count
}

func (r *Record) add(other *Record) {
	r.Requests += other.Requests
	r.Mutations += other.Mutations
	r.Omitted += other.Omitted
	for _, d := range other.Disagreements {
		r.addDisagreement(d)
	}
	for reason, count := range other.Uncompared {
		r.skip(reason, count)
	}
}

func (r *Record) empty() bool {
	return r.Requests+r.Mutations == 0 && len(r.Disagreements)+len(r.Uncompared) == 0
}
