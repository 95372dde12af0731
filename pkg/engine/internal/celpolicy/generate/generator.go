package generate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// generator gathers the objects of one evaluation. It is the value of `generator`.
type generator struct {
	state *eval.State
	into  *generate.Generation
	reads reads
	// placed holds the position in the generation of each object added so far.
	placed map[place]int
	// depends holds the sources that have been recorded so far.
	depends map[*generate.Source]bool
	// err is the first failure of Apply. An expression can swallow the error, so it is kept here:
	// objects that are missing from a generation without an error would be deleted.
	err error
}

type place struct {
	kind            schema.GroupKind
	namespace, name string
}

func placeOf(ref eval.Ref) place {
	return place{ref.GroupVersionKind().GroupKind(), ref.Namespace, ref.Name}
}

func newGenerator(s *eval.State, into *generate.Generation) *generator {
	return &generator{state: s, into: into, placed: map[place]int{}, depends: map[*generate.Source]bool{}}
}

// add takes an object, a list of them, or a List. A namespace overrides theirs.
// A null stands for an object that resource.Get did not find.
func (g *generator) add(v value.Value, namespace string) error {
	if err := g.state.Step(); err != nil {
		return err
	}
	switch {
	case v.IsNull() && len(g.reads.missing) > 0:
		g.dependOn(g.reads.missing...)
		return nil
	case isList(v) && len(v.At("items").Items()) == 0:
		g.dependOn(g.reads.empty...)
		return nil
	case isList(v):
		return g.add(v.At("items"), namespace)
	case v.Kind() == value.KindArray:
		for _, item := range v.Items() {
			if err := g.add(item, namespace); err != nil {
				return err
			}
		}
		return nil
	case v.Kind() == value.KindObject:
		return g.addObject(v, namespace)
	default:
		return fmt.Errorf("only an object can be generated, not %s", v.Kind())
	}
}

func isList(v value.Value) bool {
	_, hasItems := v.Get("items")
	kind := v.At("kind").Str()
	return hasItems && (kind == "" || strings.HasSuffix(kind, "List")) && v.At("metadata", "name").IsNull()
}

func (g *generator) addObject(v value.Value, namespace string) error {
	s, metadata := g.state, v.At("metadata")
	if size := v.Size(s.Remaining()); size > s.Remaining() {
		return s.Spend(size) // the generation bounds the sum, but only once each object is built
	}
	given := eval.Ref{
		APIVersion: strings.Clone(v.At("apiVersion").Str()), Kind: strings.Clone(v.At("kind").Str()),
		Namespace: strings.Clone(metadata.At("namespace").Str()), Name: strings.Clone(metadata.At("name").Str()),
	}
	to, err := g.destination(given, strings.Clone(namespace))
	if err != nil {
		return err
	}
	moved := given.Namespace // only an object that moves to another namespace loses its owners
	if given.Namespace != "" && to.Namespace != "" {
		moved = to.Namespace
	}
	generated := generate.Copy(generate.Object(v), moved)
	// The trigger is no source if it was deleted, or if the object is written back to the
	// trigger's own name.
	deleted := s.Deleting && metadata.At("uid").Str() == s.OldObject.At("metadata", "uid").Str()
	if metadata.At("resourceVersion").Str() == "" || deleted && placeOf(given) == placeOf(to) {
		generated.Source = nil
	} else if !deleted {
		g.dependOn(g.reads.sourceOf(*generated.Source))
	}
	if err := g.into.Add(s, to, generated); err != nil {
		return err
	}

	// An object that is given twice is written once, or each pass would write both
	// forms. The later wins, unless it is merely the stored object itself.
	last := len(g.into.Objects) - 1
	at, twice := g.placed[placeOf(to)]
	if !twice {
		g.placed[placeOf(to)] = last
		return nil
	}
	if g.into.Objects = g.into.Objects[:last]; generated.Source == nil || placeOf(given) != placeOf(to) {
		g.into.Objects[at] = generated
	}
	return nil
}

// destination returns where an object goes, if the policy may write there.
func (g *generator) destination(given eval.Ref, namespace string) (eval.Ref, error) {
	if given.APIVersion == "" || given.Kind == "" {
		return given, errors.New("an object needs an apiVersion and a kind")
	}
	served, err := g.state.Cluster().ResourceFor(g.state.Context(), given.APIVersion, given.Kind)
	if err != nil {
		return given, err
	}
	to, own := given, g.state.PolicyNamespace
	to.Namespace = cmp.Or(namespace, given.Namespace, own)
	switch {
	case !served.Namespaced && own != "":
		err = fmt.Errorf("cross-scope generation denied: a policy in namespace %s cannot generate the cluster-wide kind %s", own, to.Kind)
	case !served.Namespaced:
		to.Namespace = ""
	case own != "" && to.Namespace != own:
		err = fmt.Errorf("cross-namespace generation denied: a policy in namespace %s cannot generate in namespace %q", own, to.Namespace)
	}
	return to, err
}

func (g *generator) dependOn(sources ...*generate.Source) {
	for _, source := range sources {
		if !g.depends[source] {
			g.depends[source], g.into.Sources = true, append(g.into.Sources, *source)
		}
	}
}
