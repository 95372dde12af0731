package standalone

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// file is what one file puts in force. With an error, the items are its last good ones.
type file struct {
	items []item
	err   error
}

// item is a policy, an exception or the definition of a kind.
type item struct {
	// name is the same for two items that a cluster could not both hold.
	name string
	line int

	program    *engine.Program
	exception  *engine.Exception
	definition *unstructured.Unstructured
}

// compile returns all of a file's items, or all of its faults.
func (d *Directory) compile(log logr.Logger, path string, c content) (items []item, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			items, err = nil, fmt.Errorf("%s: internal error while compiling: %v", path, cause)
		}
	}()
	if c.err != nil {
		return nil, c.err
	}
	if len(c.data) == 0 { // often the output of a step that failed
		return nil, fmt.Errorf("%s: the file is empty; delete it to drop its policies", path)
	}
	documents, err := manifest.Parse(path, c.data)
	faults := []error{err}
	for _, document := range documents {
		log := log.WithValues("file", path, "line", document.Line)
		it, err := d.compileDocument(document)
		for _, problem := range load.Problems(document, err) {
			faults = append(faults, errors.New(problem))
		}
		switch {
		case err != nil:
			continue
		case it.program != nil:
			describe(log, it.program)
		case it.exception == nil && it.definition == nil:
			log.Info("Passed over a document that is no policy, honoured exception or CRD", "kind", document.Object.GetKind())
			continue
		}
		for _, repeated := range document.Warnings {
			log.Info("A policy file has a warning", "warning", repeated.Error())
		}
		object := document.Object
		it.name = fmt.Sprint(object.GroupVersionKind().GroupKind(), " ", engine.Key{Namespace: object.GetNamespace(), Name: object.GetName()})
		it.line = document.Line
		items = append(items, it)
	}
	return items, errors.Join(faults...)
}

// compileDocument returns an empty item for a document that is passed over.
func (d *Directory) compileDocument(document manifest.Document) (it item, err error) {
	object := document.Object
	loader := load.Loader{Compiler: d.engine, ExceptionNamespace: load.ExceptionNamespace(d.options.ExceptionNamespace)}
	switch class := load.ClassOf(object); {
	case object.GetKind() == "CustomResourceDefinition":
		it.definition = object
	case class == load.Exception:
		load.DefaultNamespace(object)
		if loader.ExceptionNamespace.Honours(object.GetNamespace()) {
			it.exception, err = loader.Exception(object)
		}
	case class.IsPolicy():
		load.DefaultNamespace(object)
		it.program, err = loader.Policy(object)
	}
	return it, err
}

// describe logs a policy's warnings, and those of its rules that need a cluster.
func describe(log logr.Logger, program *engine.Program) {
	log = log.WithValues("policy", program.Key.String())
	for _, warning := range program.Warnings {
		log.Info("A policy file has a warning", "warning", warning)
	}
	for _, rule := range program.Rules {
		switch {
		case rule.Name != rule.WrittenName, program.JSON: // a copy for Pod controllers needs what its original does
		case rule.IsBackground():
			log.Info("A rule needs a cluster, and is not run", "rule", rule.Name, "needs", []string{rule.Type.String()})
		case !program.Admission:
			log.Info("A rule needs a cluster, and is not run", "rule", rule.Name, "needs", []string{"scan"})
		case len(rule.Lookups) > 0:
			log.Info("A rule needs a cluster, and errs on the requests for which it looks there",
				"rule", rule.Name, "needs", slices.Sorted(slices.Values(rule.Lookups)))
		}
	}
}
