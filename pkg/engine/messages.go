package engine

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// This file words denials and warnings as Kyverno does, since tools match on them.

// policyName is what a denial or a warning calls the policy of a result. That is
// its name, with its namespace if the message also speaks of another policy of that name.
func policyName(r *Result, results []Result) string {
	key := r.Rule.Program.Key
	if key.Namespace == "" {
		return key.Name
	}
	for i := range results {
		other := &results[i]
		if other.Blocks == r.Blocks && other.Warns == r.Warns && other.Rule.Program.Key.Name == key.Name && other.Rule.Program.Key != key {
			return key.String()
		}
	}
	return key.Name
}

// warnings words the results that warn.
func warnings(results []Result) []string {
	var texts []string
	for i := range results {
		switch r := &results[i]; {
		case r.Warns && r.Rule.code.SpeaksForPolicy:
			texts = append(texts, policyFailure(r, policyName(r, results)))
		case r.Warns:
			texts = append(texts, "policy "+policyName(r, results)+"."+r.Rule.Name+": "+r.Verbatim())
		}
	}
	return texts
}

// validationDenial words the results that block, or returns "" if none does.
func validationDenial(request *eval.Request, results []Result) string {
	var blocking map[string]map[string]string
	var failures []string
	for i := range results {
		r := &results[i]
		if !r.Blocks {
			continue
		}
		if r.Rule.code.SpeaksForPolicy {
			failures = append(failures, policyFailure(r, policyName(r, results)))
			continue
		}
		if blocking == nil {
			blocking = map[string]map[string]string{}
		}
		policy := policyName(r, results)
		if blocking[policy] == nil {
			blocking[policy] = map[string]string{}
		}
		blocking[policy][r.Rule.Name] = r.Verbatim()
	}
	if blocking == nil {
		return strings.Join(failures, "; ")
	}
	var text strings.Builder
	text.WriteString(strings.Join(failures, "; "))
	text.WriteString("\n\nresource " + request.Kind.Kind + "/" + request.ObjectNamespace() + "/" +
		request.Matched().At("metadata", "name").Str() + " was blocked due to the following policies \n\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(blocking) // strings always encode, and a Builder takes every write
	return text.String()
}

// policyFailure words the failure of a rule that speaks for its policy, for a denial or a warning.
func policyFailure(r *Result, policy string) string {
	verb := " failed: "
	if r.Status == Error {
		verb = " error: "
	}
	return "Policy " + policy + verb + r.Verbatim()
}

// policyMutationDenial words the blocking errors of mutate rules that speak for their
// policies, or returns "" if there are none.
func policyMutationDenial(request *eval.Request, results []Result) string {
	var failures []string
	for i := range results {
		if r := &results[i]; r.Blocks && r.Rule.code.SpeaksForPolicy {
			failures = append(failures, "Policy "+policyName(r, results)+": "+r.Verbatim())
		}
	}
	if failures == nil {
		return ""
	}
	return "Resource: " + request.Namespace + "/" + request.Name + ", Kind: " + request.Kind.Kind + ", Errors: [" + strings.Join(failures, " ") + "]"
}
