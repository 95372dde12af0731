// Package lookup binds the variables that rules read besides the request: the
// built-in ones, and a rule's context entries. All load when first read.
package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

var reservedNames = []string{"request", "images", "element", "elementIndex", "serviceAccountName", "serviceAccountNamespace"}

// Context is a list of compiled context entries.
type Context []entry

type entry struct {
	name string
	// keys are the name, split at its dots.
	keys   []string
	source source
	// external names the source's field, unless it is a variable.
	external string
	origin   scope.Origin
	// merges lays the value over that of an earlier entry with the same name.
	merges bool
}

// source computes an entry's value. The state shows only earlier variables.
type source interface {
	load(s *eval.State) (value.Value, error)
}

// Compile compiles the context entries at path, and adds them to b.Variables.
func Compile(b *build.Builder, entries []kyvernov1.ContextEntry, path *field.Path) Context {
	context := make(Context, len(entries))
	for i := range entries {
		e := compileEntry(b, &entries[i], path.Index(i))
		e.merges = e.external != "" && slices.ContainsFunc(context[:i], func(earlier entry) bool { return earlier.name == e.name })
		if context[i] = e; e.external != "" {
			b.Lookup(e.external)
		}
	}
	return context
}

func compileEntry(b *build.Builder, in *kyvernov1.ContextEntry, path *field.Path) entry {
	e := entry{name: in.Name, keys: strings.Split(in.Name, ".")}
	switch {
	case in.Name == "":
		b.Add(field.Required(path.Child("name"), "a name is required for context entries"))
	case slices.Contains(reservedNames, e.keys[0]):
		b.Invalid(path.Child("name"), "entry name %s is invalid as it conflicts with a pre-defined variable %s", in.Name, e.keys[0])
	}
	earlierUses := len(b.Uses)
	// What calls, registries and global entries return can be any tenant's text, so it counts
	// as the request's. So does a ConfigMap that the request helped to choose.
	switch {
	case build.Count(in.Variable != nil, in.ConfigMap != nil, in.APICall != nil, in.GlobalReference != nil, in.ImageRegistry != nil) != 1:
		b.Invalid(path, "exactly one of configMap, apiCall, imageRegistry, variable and globalReference is required")
	case in.Variable != nil:
		e.source = compileVariable(b, in.Name, in.Variable, path.Child("variable"))
	case in.ConfigMap != nil:
		e.external = "configMap"
		e.source = compileConfigMap(b, in.Name, in.ConfigMap, path.Child(e.external))
	case in.APICall != nil:
		e.external, e.origin = "apiCall", scope.FromRequest
		e.source = compileAPICall(b, in.APICall, path.Child(e.external))
	case in.GlobalReference != nil:
		e.external, e.origin = "globalReference", scope.FromRequest
		e.source = compileGlobal(b, in.GlobalReference, path.Child(e.external))
	default:
		e.external, e.origin = verify.RegistryLookup, scope.FromRequest
		e.source = compileRegistry(b, in.ImageRegistry, path.Child(e.external))
	}
	e.declare(b, b.Uses[earlierUses:])
	return e
}

// Bind declares the entries as variables, and loads none.
func (c Context) Bind(s *eval.State) {
	for i := range c {
		e := &c[i]
		if e.mocked(s) {
			continue
		}
		s.BindLazy(e.name, &loader{e, s}, e.origin)
		if len(e.keys) > 1 {
			s.BindLazy(e.keys[0], nested{e}, e.origin)
		}
	}
}

// mocked reports whether a test's mocks replace the entry, so that it is not loaded.
func (e *entry) mocked(s *eval.State) bool {
	if s.Mocks == nil || e.external == "" {
		return false
	}
	last := len(e.keys) - 1
	_, flat := s.Mocked.Get(e.name)
	_, deep := s.Mocked.At(e.keys[:last]...).Get(e.keys[last])
	return flat || deep || !slices.Contains(s.Mocks.Live, e.external)
}

type loader struct {
	entry *entry
	state *eval.State
}

func (l *loader) Load(s *scope.Scope) (value.Value, error) {
	v, err := l.entry.source.load(l.state)
	if errors.Is(err, eval.ErrRefused) {
		err = permanent(err)
	}
	if err != nil {
		return value.Value{}, fmt.Errorf("failed to load context entry %s: %w", l.entry.name, err)
	}
	if !l.entry.merges || v.Kind() != value.KindObject {
		return v, nil
	}
	earlier, _, err := s.Lookup(l.entry.name)
	return value.Overlay(earlier, v), err
}

// nested makes an entry named a.b the member b of the variable a.
type nested struct{ entry *entry }

func (n nested) Load(s *scope.Scope) (value.Value, error) {
	parent, _, err := s.Lookup(n.entry.keys[0])
	if err != nil {
		return value.Value{}, err
	}
	v, _, err := s.Lookup(n.entry.name)
	return parent.WithAt(n.entry.keys[1:], v), err
}

// permanent marks an error as one that a retry would have too, unless a lookup or the budget
// caused it.
func permanent(err error) error {
	if err == nil || scope.IsAbort(err) {
		return err
	}
	return &eval.ExpressionError{Err: err}
}

// charge takes loaded data out of the rule's budget.
func charge(s *eval.State, bytes int) error {
	if left := s.Remaining(); bytes > left {
		return fmt.Errorf("context size limit exceeded: the rule may load %d more bytes", left)
	}
	return s.Spend(bytes)
}
