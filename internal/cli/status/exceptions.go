package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// Exception is one stored PolicyException.
type Exception struct {
	Group     string `json:"group"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Policies are those that it names, and that exist.
	Policies []string `json:"policies"`
	// Objects counts the objects whose reports say that it excepts them. It is nil if the user may not know.
	Objects   *int      `json:"objects,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Warnings say why it, or a part of it, has no effect.
	Warnings []string `json:"warnings,omitempty"`
}

func (e *Exception) key() string { return e.Namespace + "/" + e.Name }

// readExceptions adds the stored exceptions. It reads policies and reports only if there are any.
func (o *Overview) readExceptions(ctx context.Context, client dynamic.Interface) error {
	var stored []*unstructured.Unstructured
	for _, kind := range kinds.Exceptions() {
		if _, err := list(ctx, o, client, kind.Resource, "", func(u *unstructured.Unstructured) { stored = append(stored, u) }); err != nil {
			return err
		}
	}
	o.Exceptions = []*Exception{}
	if len(stored) == 0 {
		return nil
	}
	loader := load.Loader{Compiler: engine.New(nil, engine.Options{})}
	policies, err := loader.StoredPolicies(ctx, client)
	if err != nil {
		o.Errors = append(o.Errors, "check the exceptions: "+err.Error())
		return nil
	}
	for _, object := range stored {
		o.Exceptions = append(o.Exceptions, newException(loader, object, policies))
	}
	slices.SortFunc(o.Exceptions, func(a, b *Exception) int { return cmp.Or(cmp.Compare(a.key(), b.key()), cmp.Compare(a.Group, b.Group)) })
	return o.countUse(ctx, client)
}

func newException(loader load.Loader, object *unstructured.Unstructured, policies map[engine.Key]*engine.Program) *Exception {
	e := &Exception{Group: object.GroupVersionKind().Group, Namespace: object.GetNamespace(), Name: object.GetName(), Policies: []string{}}
	expiry, _, _ := unstructured.NestedString(object.Object, "spec", "expiresAt")
	e.ExpiresAt, _ = time.Parse(time.RFC3339, expiry) // most have none
	compiled, err := loader.Exception(object)
	if err != nil {
		e.Warnings = []string{"it excepts nothing: " + err.Error()}
		return e
	}
	for key := range policies {
		if compiled.NamesPolicy(key) {
			e.Policies = append(e.Policies, key.String())
		}
	}
	slices.Sort(e.Policies)
	for _, warning := range compiled.Check(policies) {
		e.Warnings = append(e.Warnings, warning.Message)
	}
	return e
}

// countUse counts, for each exception, the reports that name it. The rest of the status is of use without.
func (o *Overview) countUse(ctx context.Context, client dynamic.Interface) error {
	use := map[*Exception]int{}
	var unread Overview
	for _, resource := range []schema.GroupVersionResource{wgpolicy.PolicyReportResource, wgpolicy.ClusterPolicyReportResource} {
		served, err := list(ctx, &unread, client, resource, "", func(report *wgpolicy.PolicyReport) {
			for e := range o.exceptionsIn(report.Results) {
				use[e]++
			}
		})
		if !served || len(unread.Errors) > 0 {
			return err
		}
	}
	for _, e := range o.Exceptions {
		e.Objects = new(use[e])
	}
	return nil
}

// exceptionsIn returns the exceptions that caused some results.
func (o *Overview) exceptionsIn(results []wgpolicy.Result) map[*Exception]bool {
	found := map[*Exception]bool{}
	for _, result := range results {
		for name := range strings.FieldsFuncSeq(result.Properties["exceptions"], func(r rune) bool { return r == ',' }) {
			named := slices.DeleteFunc(slices.Clone(o.Exceptions), func(e *Exception) bool {
				return e.Name != name || !slices.Contains(e.Policies, result.Policy)
			})
			// The property lacks the namespace. The message has it, unless the policy sets its own.
			words := strings.FieldsFunc(result.Message, func(r rune) bool { return r == ',' || r == ' ' })
			for _, e := range named {
				if len(named) == 1 || slices.Contains(words, e.key()) {
					found[e] = true
				}
			}
		}
	}
	return found
}

// writeExceptions lists the exceptions, if there are any.
func (s printer) writeExceptions() {
	if len(s.Exceptions) == 0 {
		return
	}
	var warnings []string
	rows := [][]string{{"EXCEPTION", "GROUP", "POLICIES", "OBJECTS", "EXPIRES"}}
	for _, e := range s.Exceptions {
		objects := "unknown"
		if e.Objects != nil {
			objects = output.Count(int64(*e.Objects))
		}
		rows = append(rows, []string{e.key(), e.Group, cmp.Or(strings.Join(e.Policies, ", "), "-"), objects, s.expiry(e.ExpiresAt)})
		for _, warning := range e.Warnings {
			warnings = append(warnings, fmt.Sprintf("  %s %s\n", s.colour.Yellow("warning:"), output.Printable(e.key()+": "+warning)))
		}
	}
	s.out.WriteString("\nExceptions:\n" + output.Table(rows) + strings.Join(warnings, ""))
}

func (s printer) expiry(at time.Time) string {
	switch {
	case at.IsZero():
		return "never"
	case at.After(s.Time):
		return "in " + duration.HumanDuration(at.Sub(s.Time))
	default:
		return "expired " + duration.HumanDuration(s.Time.Sub(at)) + " ago"
	}
}
