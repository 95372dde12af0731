// Package workload holds the policies and objects that the benchmarks measure,
// so that the engine alone and the whole webhook are given the same work.
package workload

import (
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/manifest"
)

//go:embed configmap-policies.yaml
var configMapPolicies []byte

//go:embed loop-policies.yaml
var loopPolicies []byte

// Policies is a set that is installed together.
type Policies = []*unstructured.Unstructured

// Sets are the sets of policies.
type Sets struct {
	// Restricted is the restricted Pod Security Standard, as ClusterPolicies.
	Restricted Policies
	// CEL is the same standard, as ValidatingPolicies.
	CEL Policies
	// Tenfold is ten copies of Restricted.
	Tenfold Policies
	// Unrelated is Restricted, and 500 policies for other namespaces.
	Unrelated Policies
	// Defaults mutate Pods.
	Defaults Policies
	// ConfigMaps validate and mutate ConfigMaps.
	ConfigMaps Policies
	// Loops each change every container of a Pod, in a way of their own.
	Loops Policies
}

// Load builds the sets from the examples directory.
func Load(examples string) (*Sets, error) {
	var faults []error
	objects := func(documents []manifest.Document, err error) (policies Policies) {
		faults = append(faults, err)
		for _, document := range documents {
			policies = append(policies, document.Object)
		}
		return policies
	}
	s := &Sets{
		Restricted: objects(manifest.ReadFile(filepath.Join(examples, "pod-security/cluster-policies.yaml"))),
		CEL:        objects(manifest.ReadFile(filepath.Join(examples, "pod-security/validating-policies.yaml"))),
		Defaults:   objects(manifest.ReadFile(filepath.Join(examples, "pod-defaults/policies.yaml"))),
		ConfigMaps: objects(manifest.Parse("configmap-policies.yaml", configMapPolicies)),
		Loops:      objects(manifest.Parse("loop-policies.yaml", loopPolicies)),
	}
	for i := range 10 {
		for _, policy := range s.Restricted {
			policy = policy.DeepCopy()
			policy.SetName(fmt.Sprint(policy.GetName(), "-", i))
			s.Tenfold = append(s.Tenfold, policy)
		}
	}
	s.Unrelated = append(s.Unrelated, s.Restricted...)
	for i := range 500 {
		kind := [...]string{"Pod", "Service"}[i%2]
		s.Unrelated = append(s.Unrelated, objects(manifest.Parse("team policy", fmt.Appendf(nil, teamPolicy, i, kind)))...)
	}
	return s, errors.Join(faults...)
}

const teamPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: on-call-%[1]d}
spec:
  rules:
    - name: on-call
      match: {any: [{resources: {kinds: [%[2]s], namespaces: [squad-%[1]d]}}]}
      validate:
        failureAction: Enforce
        pattern: {metadata: {labels: {example.com/on-call: squad-%[1]d-*}}}
`
