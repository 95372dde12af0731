package autogen

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	// inherited is the metadata that a Pod gets from its template.
	inherited = []string{"annotations", "finalizers", "labels"}
	// identity lists the metadata that a template lacks. It is taken from the
	// controller.
	identity = []string{"generateName", "name", "namespace"}
)

// PodView shows a controller in the shape of its Pods, so that an expression
// for Pods reads the template however it is spelled. The spec, labels,
// annotations and finalizers are the template's. All else is the controller's,
// the kind and the name included.
type PodView struct {
	// template is the path of the Pod template.
	template []string
}

// Of implements eval.View.
func (v *PodView) Of(controller value.Value) value.Value {
	return withPodFields(controller, controller.At(v.template...))
}

// Patched copies the changes that a mutation made to the view of a controller back
// into the controller's Pod template.
func (v *PodView) Patched(controller, pod value.Value) value.Value {
	if value.Equal(pod, v.Of(controller)) {
		return controller
	}
	return controller.WithAt(v.template, withPodFields(controller.At(v.template...), pod))
}

// withPodFields gives an object the fields that a Pod and its template share.
func withPodFields(object, from value.Value) value.Value {
	object = withFields(object, from, "spec")
	if metadata := withFields(object.At("metadata"), from.At("metadata"), inherited...); !metadata.IsNull() {
		return object.With("metadata", metadata)
	}
	return object
}

// withFields copies members from one object to another, and removes those that from lacks.
func withFields(object, from value.Value, keys ...string) value.Value {
	for _, key := range keys {
		if member, found := from.Get(key); found {
			object = object.With(key, member)
		} else {
			object = object.Without(key)
		}
	}
	return object
}

// ControllerPath translates a path in the view into the path of the same field in
// the controller. ok is false for a part that the view assembles from both the
// controller and its template, such as the whole of metadata.
func (v *PodView) ControllerPath(path []string) (_ []string, ok bool) {
	switch {
	case len(path) == 0, len(path) == 1 && path[0] == "metadata":
		return nil, false
	case path[0] == "spec", path[0] == "metadata" && slices.Contains(inherited, path[1]):
		return slices.Concat(v.template, path), true
	default:
		return path, true
	}
}

// CELText is a regular expression for the comments and string literals of CEL.
const CELText = `//[^\n]*` +
	`|\b[bB]?[rR](?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')` +
	`|"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`

// templateField matches a field that the view takes from the template, such as
// object.spec. It also matches comments and string literals, without a capture, so
// that a field named inside one is passed over.
var templateField = regexp.MustCompile(`(?s)` + CELText +
	`|(?:^|[^.\w])(object|oldObject)\.\??(?:spec|metadata\.\??(?:` + strings.Join(inherited, "|") + `))\b`)

// Redirect rewrites the usual references to a Pod's fields in a CEL expression,
// such as object.spec, to read the template. It may miss unusual ones, so the
// caller must check what the result reads.
func (v *PodView) Redirect(expression string) string {
	for _, found := range slices.Backward(templateField.FindAllStringSubmatchIndex(expression, -1)) {
		if end := found[3]; end >= 0 {
			expression = expression[:end] + "." + strings.Join(v.template, ".") + expression[end:]
		}
	}
	return expression
}

// ReadsPodSpec reports whether some of the paths, which start below the request,
// lead into an object's spec, and all of those name fields that a Pod's spec has.
func ReadsPodSpec(paths [][]string) (found bool) {
	for _, path := range paths {
		if len(path) > 2 && isObject(path[0]) && path[1] == "spec" {
			if !isPodSpecField(path[2]) {
				return false
			}
			found = true
		}
	}
	return found
}

func isObject(key string) bool { return key == "object" || key == "oldObject" }

func isPodSpecField(name string) bool {
	for field := range reflect.TypeFor[corev1.PodSpec]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key == name {
			return true
		}
	}
	return false
}

// MergedView shows a controller to the copy of a classic rule. The copy's text has
// been rewritten to read the template, but it may also read the controller's own
// fields. So the view keeps the controller's shape, and adds the Pod's fields to
// its spec and metadata for the references that were not rewritten.
type MergedView struct {
	template []string
	// ownMetadata shows the controller's own labels, annotations and finalizers
	// rather than the template's.
	ownMetadata bool
}

// Of implements eval.View.
func (v *MergedView) Of(controller value.Value) value.Value {
	template := controller.At(v.template...)
	if template.IsNull() {
		return controller
	}
	metadata := withFields(template.At("metadata"), controller.At("metadata"), identity...)
	controller = controller.WithAt(v.template, template.With("metadata", metadata))
	spec := value.Object(slices.Concat(template.At("spec").Members(), controller.At("spec").Members())...)
	if !v.ownMetadata {
		controller = withPodFields(controller, template)
	}
	return controller.With("spec", spec)
}

// Affects reports whether the view may change what lies at a path from the root
// of a rule's variables.
func (v *MergedView) Affects(path []string) bool {
	switch {
	case len(path) > 0 && path[0] != "request", len(path) > 1 && !isObject(path[1]):
		return false
	case len(path) < 4:
		return len(path) < 3 || path[2] == "spec" || path[2] == "metadata"
	case path[2] == "metadata":
		return slices.Contains(inherited, path[3])
	case path[2] == "spec" && path[3] != v.template[1]:
		return true
	}
	return slices.ContainsFunc(identity, func(key string) bool {
		added := slices.Concat(v.template, []string{"metadata", key})
		n := min(len(added), len(path)-2)
		return slices.Equal(added[:n], path[2:2+n])
	})
}
