package engine

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Result is one evaluation of one rule.
type Result struct {
	Rule   *Rule
	Status Status
	// Blocks says that this result denies the request.
	Blocks bool
	// Warns says that this result is shown to the requester, if nothing blocks.
	Warns bool
	// Unchanged says that a mutate rule passed, but left the object as it was.
	Unchanged bool
	// Message, like Properties, quotes no Secret. See Verbatim.
	Message string
	// Properties are for reports. They may be shared, and are read-only.
	Properties map[string]string
	// Exceptions are those that made this result a Skip, or a Pass if a CEL
	// policy's exception asks for that, by namespace and name.
	Exceptions []*Exception
	Duration   time.Duration
	// Cause is the error of a [Task.Patch] whose Status is Error, and is otherwise
	// nil. Its text is Message, and it wraps what a failed lookup returned.
	Cause error

	verbatim *string
	// inConditions says that an Error arose in a CEL policy's conditions or exceptions.
	inConditions bool
}

// Verbatim is Message with nothing withheld. It may quote a Secret, and is only
// for the answer to the requester.
func (r *Result) Verbatim() string {
	if r.verbatim != nil {
		return *r.verbatim
	}
	return r.Message
}

// Response is the verdict on one request.
type Response struct {
	// Results are in the order of evaluation, so those of a policy are adjacent.
	Results []Result
	// Denial is the message for a denied request, and empty for an allowed one.
	// It is for the requester alone, as are Warnings: both may quote a Secret.
	Denial string
	// Warnings are for an allowed request.
	Warnings []string
	// Patch is the JSON Patch that mutate rules made, if they changed anything.
	Patch []byte
	// Mutated is the request as mutate rules left it. Only Mutate sets it.
	Mutated *Request
	// Asked holds the policies that were asked, whether or not they had a result.
	Asked *Set
}

// Denied reports whether the request must be refused.
func (r *Response) Denied() bool { return r.Denial != "" }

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
		case r.Warns && r.Rule.cel != nil:
			texts = append(texts, celComplaint(r, policyName(r, results)))
		case r.Warns:
			texts = append(texts, "policy "+policyName(r, results)+"."+r.Rule.Name+": "+r.Verbatim())
		}
	}
	return texts
}

// validationDenial words the results that block, or returns "" if none does.
func validationDenial(request *eval.Request, results []Result) string {
	var blocking map[string]map[string]string
	var complaints []string
	for i := range results {
		r := &results[i]
		if !r.Blocks {
			continue
		}
		if r.Rule.cel != nil {
			complaints = append(complaints, celComplaint(r, policyName(r, results)))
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
		return strings.Join(complaints, "; ")
	}
	var text strings.Builder
	text.WriteString(strings.Join(complaints, "; "))
	text.WriteString("\n\nresource " + request.Kind.Kind + "/" + request.ObjectNamespace() + "/" +
		request.Matched().At("metadata", "name").Str() + " was blocked due to the following policies \n\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(blocking) // strings always encode, and a Builder takes every write
	return text.String()
}
