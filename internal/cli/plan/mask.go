package plan

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/cli/apply"
	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

const masked = "***"

// secrets are the Secrets that were seen in the work for one object.
type secrets struct {
	objects []*unstructured.Unstructured
	// computed says that a rule had Secret values in its variables, so that
	// whatever it renders may be derived from them.
	computed bool
}

type secretsKey struct{}

// watchSecrets returns a context whose reads of Secrets are noted. It belongs to
// one goroutine. Subject is the trigger or the judged object, and may be nil.
func watchSecrets(ctx context.Context, subject *unstructured.Unstructured) (context.Context, *secrets) {
	s := new(secrets)
	s.note(subject)
	s.computed = len(s.objects) > 0
	return context.WithValue(ctx, secretsKey{}, s), s
}

func secretsOf(ctx context.Context) *secrets {
	if s, ok := ctx.Value(secretsKey{}).(*secrets); ok {
		return s
	}
	return new(secrets)
}

func (s *secrets) note(objects ...*unstructured.Unstructured) {
	for _, object := range objects {
		if object != nil && apply.IsSecret(object) {
			s.objects = append(s.objects, object.DeepCopy())
		}
	}
}

// noteReply notes the answer to an apiCall: a Secret, or a list of them.
func (s *secrets) noteReply(body []byte) {
	type content struct{ Data map[string]any }
	var reply struct {
		content
		Kind  string
		Items []content
	}
	if json.Unmarshal(body, &reply) != nil || strings.TrimSuffix(reply.Kind, "List") != "Secret" {
		return
	}
	s.computed = true
	for _, item := range append(reply.Items, reply.content) {
		s.note(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": item.Data}})
	}
}

// reader is the cluster as rules see it: read-only, and noting the Secrets that they read.
type reader struct {
	*cluster.Client
}

func (r reader) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	object, err := r.Client.Get(ctx, ref)
	secretsOf(ctx).note(object)
	return object, err
}

func (r reader) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	items, err := r.Client.List(ctx, ref, selector)
	for i := range items {
		secretsOf(ctx).note(&items[i])
	}
	return items, err
}

func (r reader) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	reply, err := cluster.ReadOnly{Client: r.Client}.Call(ctx, call)
	if strings.Contains(call.Path, "/secrets") {
		secretsOf(ctx).noteReply(reply.Body)
	}
	return reply, err
}

// mask hides the values of the Secrets that were seen.
type mask struct {
	*strings.Replacer
	computed bool
}

func (s *secrets) mask() mask { return mask{apply.NewMasker(s.objects), s.computed} }

// diff compares two versions of an object. Before is nil for a new one.
func (m mask) diff(before, after *unstructured.Unstructured) (string, error) {
	m.computed = m.computed || apply.IsSecret(after)
	from, to := m.hide(nil, shown(before), shown(after))
	text, err := output.Diff("live", from, "planned", to)
	lines := strings.SplitAfter(text, "\n")
	if err != nil || len(lines) < 3 {
		return "", err
	}
	if lines = lines[2:]; before == nil { // the names of the sides, and the null that stands for no object
		lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "+") })
	}
	return strings.Join(lines, ""), nil
}

// shown returns an object without the fields that only keep the books.
func shown(object *unstructured.Unstructured) any {
	if object == nil {
		return nil
	}
	object = object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object.Object
}

// hide masks the two versions of a field together, so that a hidden value that
// changes still shows as a change.
func (m mask) hide(path []string, before, after any) (from, to any) {
	from, to = m.hideOne(path, before), m.hideOne(path, after)
	switch from := from.(type) {
	case map[string]any:
		if to, ok := to.(map[string]any); ok {
			for key := range from {
				if _, both := to[key]; both {
					from[key], to[key] = m.hide(append(path, key), before.(map[string]any)[key], after.(map[string]any)[key])
				}
			}
		}
	case []any:
		if to, ok := to.([]any); ok {
			for i := range min(len(from), len(to)) {
				from[i], to[i] = m.hide(path, before.([]any)[i], after.([]any)[i])
			}
		}
	case string:
		if to == from && !reflect.DeepEqual(before, after) {
			return from + " (before)", from + " (after)"
		}
	}
	return from, to
}

// hideOne returns a masked copy of the value at path.
func (m mask) hideOne(path []string, value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		hidden := maps.Clone(value)
		for key, field := range value {
			hidden[key] = m.hideOne(append(path, key), field)
		}
		return hidden
	case []any:
		hidden := make([]any, len(value))
		for i, item := range value {
			hidden[i] = m.hideOne(path, item)
		}
		return hidden
	}
	if m.computed && !identifies(path) {
		return masked
	}
	if text, ok := value.(string); ok {
		// In quotes, a value is found whole however short it is.
		if quoted := "'" + text + "'"; !identifies(path) && m.Replace(quoted) == "'"+masked+"'" {
			return masked
		}
		return m.Replace(text)
	}
	return value
}

// identifies reports whether a field says which object this is, and whose.
func identifies(path []string) bool {
	switch field := strings.Join(path, " "); field {
	case "apiVersion", "kind", "type", "metadata name", "metadata namespace", "metadata labels app.kubernetes.io/managed-by":
		return true
	default:
		return strings.HasPrefix(field, "metadata labels generate.kyverno.io/")
	}
}
