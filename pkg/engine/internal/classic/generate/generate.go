// Package generate computes the objects that a generate rule wants to exist, from
// its data, clone or cloneList. It writes nothing to the cluster.
package generate

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/model"
)

// Generation is the objects that a rule generates for one trigger.
type Generation struct {
	Objects []Generated
	// Sources are what the copies among Objects depend on.
	Sources []Source
	// Properties are for the report on the trigger.
	Properties map[string]string

	limits Limits
	// bytes is the size of the objects as text, and memory their size as they are held.
	bytes, memory int
}

// Body adds the objects that it wants to a generation. It may add some and
// still return an error.
type Body interface {
	Generate(s *eval.State, into *Generation) error
}

// Compile compiles the generate field at path.
func Compile(b *build.Builder, in *kyvernov1.Generation, path *field.Path) Body {
	if len(in.ForEach) == 0 {
		return compilePattern(b, &in.GeneratePattern, path)
	}
	if in.Data != nil || in.Clone != nil || in.CloneList != nil {
		b.Invalid(path, onlyOne)
	}
	all := make(loops, len(in.ForEach))
	for i := range in.ForEach {
		entry, at := &in.ForEach[i], path.Child("foreach").Index(i)
		all[i].Loop = lookup.CompileLoop(b, entry.List, entry.Context, entry.Preconditions, at, func() {
			all[i].body = compilePattern(b, &entry.GeneratePattern, at)
		})
	}
	return all
}

const onlyOne = "only one of generate patterns(data, clone, cloneList and foreach) can be specified"

func compilePattern(b *build.Builder, in *kyvernov1.GeneratePattern, path *field.Path) Body {
	if build.Count(in.Data != nil, in.Clone != nil, in.CloneList != nil) > 1 {
		b.Invalid(path, onlyOne)
	}
	if in.CloneList != nil {
		return compileCloneList(b, in, path)
	}
	for _, f := range [][2]string{{"name", in.Name}, {"kind", in.Kind}, {"apiVersion", in.APIVersion}} {
		if f[1] == "" {
			b.Add(field.Required(path.Child(f[0]), f[0]+" can not be empty"))
		}
	}
	if in.Clone != nil {
		return compileClone(b, in, path)
	}
	return compileData(b, in, path)
}

// loops renders its bodies once per element. One that fails does not stop the others.
type loops []struct {
	lookup.Loop
	body Body
}

func (l loops) Generate(s *eval.State, into *Generation) error {
	var errs []error
	for i := range l {
		elements, err := l[i].Elements(s)
		if err != nil {
			errs = append(errs, fmt.Errorf("failed to evaluate list %s: %w", &l[i].Loop, err))
		}
		for j := range elements.Items {
			saved := s.Save()
			applies, err := l[i].Enter(s, elements, j)
			if applies {
				err = l[i].body.Generate(s, into)
			}
			s.Restore(saved)
			if err != nil {
				errs = append(errs, fmt.Errorf("foreach[%d], element %d: %w", i, j, err))
			}
			if errors.Is(err, errTooLarge) {
				return errors.Join(errs...)
			}
			if s.Context().Err() != nil {
				return errors.Join(append(errs, s.Context().Err())...)
			}
		}
	}
	return errors.Join(errs...)
}

// Add sets an object's kind, namespace and name from ref, and adds it to the
// generation. It fails if the policy may not write there, or if a limit is
// exceeded.
func (g *Generation) Add(s *eval.State, ref eval.Ref, generated Generated) error {
	if ref.Name == "" {
		return fmt.Errorf("the name of the %s is empty", ref.Kind)
	}
	if err := s.Confine(ref); err != nil {
		return err
	}
	if err := g.charge(generated.Object); err != nil {
		return err
	}
	generated.Object.SetAPIVersion(ref.APIVersion)
	generated.Object.SetKind(ref.Kind)
	generated.Object.SetNamespace(ref.Namespace)
	generated.Object.SetName(ref.Name)
	g.Objects = append(g.Objects, generated)
	return nil
}

// Generated is [model.Generated].
type Generated = model.Generated

// Source is [model.Source].
type Source = model.Source
