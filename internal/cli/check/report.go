// Package check says whether a Kyverno installation can move to Sluice: which
// of its policies are supported, and which flags equal its configuration.
package check

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	// Settings is set for a cluster.
	Settings *Settings `json:"settings,omitempty"`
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

// CheckDocuments checks what manifest.Read returned.
func CheckDocuments(documents []manifest.Document, readErr error) *Report {
	r := newReport()
	r.addUnreadable(readErr)
	for _, document := range documents {
		r.add(document)
	}
	return r
}

func newReport() *Report { return &Report{Objects: []Object{}, Unreadable: []Finding{}} }

// CanMove reports whether everything was read, and is supported.
func (r *Report) CanMove() bool { return r.Summary.Unsupported+r.Summary.Unreadable == 0 }

// blockers says in sentences why CanMove is false.
func (r *Report) blockers() (blockers []string) {
	for _, o := range r.Objects {
		if !o.Supported {
			blockers = append(blockers, o.title()+" is not supported: "+findingText(o.Errors[0]))
		}
	}
	for _, finding := range r.Unreadable {
		blockers = append(blockers, "could not "+findingText(finding))
	}
	return blockers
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
	for _, warning := range warnings {
		o.Warnings = append(o.Warnings, locate(d, warning))
	}

	r.Objects = append(r.Objects, o)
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
