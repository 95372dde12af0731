// Package load turns documents into programs and exceptions. The policy cache, the
// policy directory and the command line all load through it, so they agree on what
// is a policy and on which exceptions count.
package load

import (
	"errors"
	"fmt"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// AllNamespaces is the ExceptionNamespace that honours the exceptions of every namespace.
const AllNamespaces = "*"

// ExceptionNamespace is the value of --exception-namespace: one namespace,
// AllNamespaces, or empty for none.
type ExceptionNamespace string

// Honours reports whether the exceptions of a namespace count.
func (n ExceptionNamespace) Honours(namespace string) bool {
	return n == AllNamespaces || n != "" && string(n) == namespace
}

// Confines reports whether an exception may look up objects only in its own
// namespace. That is so where every namespace is honoured, since tenants write exceptions then.
func (n ExceptionNamespace) Confines() bool { return n == AllNamespaces }

// ListIn returns the namespace in which to list exceptions, which is empty for all.
// It returns false if none are honoured.
func (n ExceptionNamespace) ListIn() (namespace string, ok bool) {
	if n == AllNamespaces {
		return "", true
	}
	return string(n), n != ""
}

// Compiler is the part of the engine that compiles.
type Compiler interface {
	Compile(*unstructured.Unstructured) (*engine.Program, error)
	Salvage(*unstructured.Unstructured) *engine.Program
	CompileException(*unstructured.Unstructured) (*engine.Exception, error)
}

// Loader compiles policies and exceptions. A panic of the compiler comes back as a
// *PanicError, so that one document cannot stop a process.
type Loader struct {
	Compiler Compiler
	// ExceptionNamespace decides whether exceptions are confined. It is for the
	// caller to leave out those that it does not honour.
	ExceptionNamespace ExceptionNamespace
}

// Policy compiles a policy. The program is nil if there is an error.
func (l Loader) Policy(object *unstructured.Unstructured) (_ *engine.Program, err error) {
	defer catchPanic(&err)
	return l.Compiler.Compile(object)
}

// StoredPolicy compiles a policy that a cluster holds, and that must be enforced as
// far as it can be. With an error comes the program that could be salvaged, or nil.
func (l Loader) StoredPolicy(object *unstructured.Unstructured) (_ *engine.Program, err error) {
	defer catchPanic(&err)
	program, err := l.Compiler.Compile(object)
	if err != nil {
		return l.Compiler.Salvage(object), err
	}
	return program, nil
}

// Exception compiles an exception. It is nil if there is an error.
func (l Loader) Exception(object *unstructured.Unstructured) (_ *engine.Exception, err error) {
	defer catchPanic(&err)
	exception, err := l.Compiler.CompileException(object)
	if err != nil {
		return nil, err
	}
	exception.Confined = l.ExceptionNamespace.Confines()
	return exception, nil
}

// PanicError is a fault of the compiler, and not of the document.
type PanicError struct {
	Cause, Stack string
}

func (e *PanicError) Error() string { return "internal error while compiling: " + e.Cause }

func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = &PanicError{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
	}
}

// Problems describes the faults of a document that did not compile, each as "file:line: field: cause".
func Problems(source manifest.Document, err error) []string {
	if err == nil {
		return nil
	}
	invalid, ok := errors.AsType[*engine.InvalidError](err)
	if !ok {
		return []string{(&manifest.Error{Path: source.Path, Line: source.Line, Err: err}).Error()}
	}
	var problems []string
	for _, fault := range invalid.Errors {
		located := &manifest.Error{Path: source.Path, Line: source.LineOf(fault.Field), Err: fault}
		problems = append(problems, located.Error())
	}
	return problems
}
