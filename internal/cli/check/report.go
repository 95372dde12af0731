// Package check says whether a Kyverno installation can move to Sluice: which
// of its policies are supported, which rights Sluice would lack, and which flags
// and chart values equal its configuration.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/globalcontext"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// Report is the result of a check. Its JSON form is the output of sluice check.
type Report struct {
	Objects []Object `json:"objects"`
	// Unreadable lists what could not be checked, and so may hide a policy.
	Unreadable []Finding `json:"unreadable"`
	Summary    Summary   `json:"summary"`

	// The rest is set for a cluster. Roles is a manifest that grants Rights.
	Rights []Right `json:"rights,omitempty"`
	Roles  string  `json:"roles,omitempty"`
	// NativePolicies are those that Kyverno generated. The move deletes them, so they do not block.
	NativePolicies []string  `json:"nativePolicies,omitempty"`
	Blockers       []Blocker `json:"blockers,omitempty"`
	Settings       *Settings `json:"settings,omitempty"`

	// kyverno is the installation, and allowed holds the services that Sluice may call.
	kyverno *release
	allowed cluster.Allowlist
	// chartRights are the rights for the Helm values to grant.
	chartRights []Right
	// documents are those of Objects, as they were read.
	documents []manifest.Document
}

// Blocker stands in the way of a move, as an unsupported or unreadable object does.
type Blocker struct {
	Message string `json:"message"`
	// InValues says that installing Sluice with the report's Values resolves it.
	InValues bool `json:"inValues"`
}

// Summary counts what a Report holds.
type Summary struct {
	Supported   int `json:"supported"`
	Unsupported int `json:"unsupported"`
	Unreadable  int `json:"unreadable"`
	Warnings    int `json:"warnings"`
	// PassedOver counts the documents that are not for Kyverno to enforce.
	PassedOver int `json:"passedOver"`
}

// Object is the verdict on one policy, exception or global context entry.
type Object struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	File       string    `json:"file,omitempty"`
	Line       int       `json:"line,omitempty"`
	Supported  bool      `json:"supported"`
	Errors     []Finding `json:"errors,omitempty"`
	Warnings   []Finding `json:"warnings,omitempty"`
}

// Finding is a fault or a warning, with as much of its place as is known.
type Finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Documents checks what manifest.Read returned.
func Documents(documents []manifest.Document, readErr error) *Report {
	r := newReport()
	r.addUnreadable(readErr)
	for _, document := range documents {
		r.add(document)
	}
	r.checkExceptions("among the files, ")
	return r
}

func newReport() *Report { return &Report{Objects: []Object{}, Unreadable: []Finding{}} }

// CanMove reports whether everything was read and is supported, and nothing else blocks.
func (r *Report) CanMove() bool { return len(r.Blocking(false)) == 0 }

// Blocking says in sentences why CanMove is false. With withValues, it leaves out
// what installing Sluice with the report's Values resolves.
func (r *Report) Blocking(withValues bool) (sentences []string) {
	for _, o := range r.Objects {
		if !o.Supported {
			sentences = append(sentences, o.title()+" is not supported: "+findingText(o.Errors[0]))
		}
	}
	for _, finding := range r.Unreadable {
		sentences = append(sentences, "not everything could be checked: "+findingText(finding))
	}
	for _, blocker := range r.Blockers {
		if !withValues || !blocker.InValues {
			sentences = append(sentences, output.Printable(blocker.Message))
		}
	}
	return sentences
}

func (r *Report) block(inValues bool, format string, args ...any) {
	r.Blockers = append(r.Blockers, Blocker{fmt.Sprintf(format, args...), inValues})
}

// title is the object's kind and name.
func (o Object) title() string { return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/") }

func (r *Report) addUnreadable(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			r.addUnreadable(err)
		}
	} else if err != nil {
		r.Unreadable = append(r.Unreadable, findingOf(err))
		r.Summary.Unreadable++
	}
}

func findingOf(err error) Finding {
	if located, ok := errors.AsType[*manifest.Error](err); ok {
		return Finding{File: located.Path, Line: located.Line, Message: located.Err.Error()}
	}
	return Finding{Message: err.Error()}
}

func (r *Report) add(d manifest.Document) {
	if !enforced(load.ClassOf(d.Object)) {
		r.Summary.PassedOver++
		return
	}
	warnings, err := compile(d.Object)
	o := Object{
		APIVersion: d.Object.GetAPIVersion(), Kind: d.Object.GetKind(), Namespace: d.Object.GetNamespace(), Name: d.Object.GetName(),
		File: d.Path, Line: d.Line, Supported: err == nil,
	}
	if invalid, ok := errors.AsType[*engine.InvalidError](err); ok {
		for _, fault := range invalid.Errors {
			o.Errors = append(o.Errors, Finding{File: d.Path, Line: d.LineOf(fault.Field), Field: fault.Field, Message: fault.ErrorBody()})
		}
		slices.SortStableFunc(o.Errors, func(a, b Finding) int { return a.Line - b.Line })
	} else if err != nil {
		o.Errors = []Finding{{File: d.Path, Line: d.Line, Message: err.Error()}}
	}
	for _, warning := range d.Warnings {
		o.Warnings = append(o.Warnings, findingOf(warning))
	}
	for _, warning := range slices.Concat(warnings, callWarnings(d.Object, r.allowed)) {
		o.Warnings = append(o.Warnings, locate(d, warning))
	}

	r.Objects = append(r.Objects, o)
	r.documents = append(r.documents, d)
	r.Summary.Warnings += len(o.Warnings)
	if o.Supported {
		r.Summary.Supported++
	} else {
		r.Summary.Unsupported++
	}
}

// locate places a warning at its field, or else at the start of its document.
func locate(d manifest.Document, warning engine.Warning) Finding {
	finding := Finding{File: d.Path, Line: d.Line, Field: warning.Field, Message: warning.Message}
	if warning.Field != "" {
		finding.Line = d.LineOf(warning.Field)
	}
	return finding
}

// enforced reports whether Kyverno acts on the documents of a class.
func enforced(class load.Class) bool { return class != load.Other && class != load.ForeignPolicy }

// compile makes the checks that the webhook makes without reading the cluster.
func compile(object *unstructured.Unstructured) (warnings []engine.Warning, err error) {
	webhook := load.Loader{Compiler: engine.New(nil, engine.Options{})}
	class := load.ClassOf(object)
	if class == load.GlobalContextEntry {
		return nil, globalcontext.Check(object)
	}
	if class == load.Exception {
		_, err := webhook.Exception(object)
		return nil, err
	}
	program, err := webhook.Policy(object)
	if err == nil {
		return program.WarningDetails, nil
	}
	// A policy in JSON mode is meant for the command line, which demands less.
	commandLine := load.Loader{Compiler: engine.New(nil, engine.Options{Mocked: true})}
	if program, _ := commandLine.Policy(object); program != nil && program.JSON {
		return []engine.Warning{{Message: "only for the command line, since a cluster would refuse it: " + err.Error()}}, nil
	}
	return nil, err
}
