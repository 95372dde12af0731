package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Access is something that whoever runs a policy may ask of the API server for it.
type Access struct {
	// Kind has wildcards where the policy's text leaves the resource open.
	Kind  KindSelector
	Verbs []string
	// Name is that of the only object concerned, if there is just one.
	Name string
	// Scan says that the objects are only read to be judged in the background.
	Scan bool
}

// Accesses works out from a policy's text what it may read and write, without reading
// the cluster. What a GlobalContextEntry reads is not among it. The error is that of [Engine.Compile].
func (e *Engine) Accesses(policy *unstructured.Unstructured) ([]Access, error) {
	program, err := e.Compile(policy)
	if err != nil || program.JSON {
		return nil, err
	}
	readsStored := slices.ContainsFunc(program.Rules, func(rule *Rule) bool { return rule.IsBackground() || program.Background && rule.IsScanned() })
	var accesses []Access
	for _, need := range needsOf(policy, program) {
		if need.AuthorOnly || need.Matches && !readsStored {
			continue
		}
		need.Kind.Version = "*"
		accesses = append(accesses, Access{Kind: need.Kind, Verbs: need.Verbs, Name: need.Name, Scan: need.Matches})
	}
	return accesses, nil
}
