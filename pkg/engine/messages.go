package engine

import (
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// This file formats denials and warnings as Kyverno does, since tools match on them.

// policyName is the name by which a denial or a warning refers to the policy of a result. That
// is its name, with its namespace if the message also speaks of another policy of that name.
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

// warnings returns a message for each result that warns.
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

// validationDenial returns the message for the results that block, or "" if none does.
func validationDenial(request *eval.Request, results []Result) string {
	var blocking blockingMessages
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
			blocking = blockingMessages{}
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
	blocking.writeYAML(&text)
	return text.String()
}

// policyFailure formats the failure of a rule that speaks for its policy, for a denial or a
// warning.
func policyFailure(r *Result, policy string) string {
	verb := " failed: "
	if r.Status == Error {
		verb = " error: "
	}
	return "Policy " + policy + verb + r.Verbatim()
}

// policyMutationDenial formats the blocking errors of mutate rules that speak for their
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
