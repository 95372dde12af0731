package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Exception is a compiled PolicyException. Once it is in a [Set], all its fields are read-only.
type Exception struct {
	Key        Key
	APIVersion string
	UID        types.UID
	// Background says whether the exception counts in scans. The engine does not
	// read it: a scanner leaves the others out of its Set.
	Background bool
	// Confined keeps the lookups of its CEL conditions within its own namespace.
	// Set it, before the exception joins a Set, if a tenant may have written it.
	Confined bool

	code eval.ExceptionCode
}

// CompileException compiles a PolicyException, without reading the cluster. The
// policies that it names need not exist. For an exception with faults, the
// error is an *InvalidError.
func (e *Engine) CompileException(object *unstructured.Unstructured) (*Exception, error) {
	exception := &Exception{
		Key:        Key{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()},
		APIVersion: object.GetAPIVersion(),
		UID:        object.GetUID(),
	}
	b := &build.Builder{Mocked: e.options.Mocked}
	kind := object.GroupVersionKind().GroupKind()
	if front := exceptionFrontEnds[kind]; front != nil {
		exception.code, exception.Background = front.Compile(b, object)
	} else {
		b.UnsupportedKind(kind.Kind, exception.APIVersion+" as an exception")
	}
	if len(b.Errors) > 0 {
		return nil, &InvalidError{b.Errors}
	}
	return exception, nil
}

// exceptionsOf returns the exceptions that caused an outcome.
func (r *run) exceptionsOf(outcome eval.Outcome) (exceptions []*Exception) {
	for _, applied := range r.ExceptionsOf(outcome) {
		exceptions = append(exceptions, r.set.exceptions[applied.Index])
	}
	return exceptions
}
