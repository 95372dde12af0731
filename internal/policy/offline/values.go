package offline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/pkg/engine"
)

// Values stand in for what a cluster would supply. The keys of variables are
// dotted paths, in which a segment that holds dots is put in double quotes.
type Values struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`

	GlobalValues      map[string]any      `json:"globalValues"`
	Policies          []PolicyValues      `json:"policies"`
	NamespaceSelector []NamespaceLabels   `json:"namespaceSelector"`
	Namespaces        []corev1.Namespace  `json:"namespaces"`
	Subresources      []SubresourceValues `json:"subresources"`

	// These indexes are built on first use, so Values serve one resource at a time.
	// Its rules may look namespaces up side by side.
	byPolicy        map[engine.Key]*policyIndex
	byNamespace     map[string]*corev1.Namespace
	indexNamespaces sync.Once
}

// PolicyValues are the variables of one policy.
type PolicyValues struct {
	Name      string           `json:"name"`
	Resources []ResourceValues `json:"resources"`
	Rules     []RuleValues     `json:"rules"`
}

// ResourceValues apply to any resource of a name, and beat the global values.
type ResourceValues struct {
	Name   string         `json:"name"`
	Values map[string]any `json:"values"`
}

// RuleValues apply to a rule and its copies, and beat all others.
type RuleValues struct {
	Name   string         `json:"name"`
	Values map[string]any `json:"values"`
	// ForeachValues give their first item to every element of a loop.
	ForeachValues map[string][]any `json:"foreachValues"`
}

// NamespaceLabels are the labels of a namespace.
type NamespaceLabels struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// SubresourceValues make objects of a kind requests on a subresource of a parent.
type SubresourceValues struct {
	Subresource    metav1.APIResource `json:"subresource"`
	ParentResource metav1.APIResource `json:"parentResource"`
}

// ReadValues reads a Values file.
func ReadValues(path string) (_ *Values, warnings []string, err error) {
	values := new(Values)
	warnings, err = readSettings(path, "Values", values)
	for _, n := range values.NamespaceSelector {
		warnings = append(warnings, checkNamespace(path, n.Name)...)
	}
	for i := range values.Namespaces {
		warnings = append(warnings, checkNamespace(path, values.Namespaces[i].Name)...)
	}
	return values, warnings, err
}

// checkNamespace warns of labels that no selector would ever see.
func checkNamespace(path, name string) []string {
	if len(validation.IsDNS1123Label(name)) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: %q cannot be the name of a namespace", path, name)}
}

// policyIndex gathers all the entries for one policy, in order.
type policyIndex struct {
	byResource map[string][]ResourceValues
	rules      []RuleValues
}

// of returns the values of a policy, or nil if it has none.
func (v *Values) of(policy engine.Key) *policyIndex {
	index, known := v.byPolicy[policy]
	if known || len(v.Policies) == 0 {
		return index
	}
	for _, p := range v.Policies {
		if p.Name != policy.Name && p.Name != policy.String() {
			continue
		}
		if index == nil {
			index = &policyIndex{byResource: map[string][]ResourceValues{}}
		}
		for _, r := range p.Resources {
			index.byResource[r.Name] = append(index.byResource[r.Name], r)
		}
		index.rules = append(index.rules, p.Rules...)
	}
	if v.byPolicy == nil {
		v.byPolicy = map[engine.Key]*policyIndex{}
	}
	v.byPolicy[policy] = index
	return index
}

// mocks returns the variables for a policy and a resource, and whether any of
// them are the policy's own.
func (v *Values) mocks(policy engine.Key, resource string) (_ *engine.Mocks, hasOwnValues bool) {
	mocks := &engine.Mocks{Variables: map[string]any{}, ByRule: map[string]map[string]any{}}
	expand(mocks.Variables, v.GlobalValues)
	own := v.of(policy)
	if own == nil {
		return mocks, false
	}
	for _, r := range own.byResource[resource] {
		expand(mocks.Variables, r.Values)
	}
	for _, rule := range own.rules {
		if mocks.ByRule[rule.Name] == nil {
			mocks.ByRule[rule.Name] = map[string]any{}
		}
		first := map[string]any{}
		for key, items := range rule.ForeachValues {
			if len(items) > 0 {
				first[key] = items[0]
			}
		}
		expand(mocks.ByRule[rule.Name], rule.Values)
		expand(mocks.ByRule[rule.Name], first)
	}
	return mocks, true
}

// expand merges variables with dotted keys into a tree. A longer key beats one
// that it extends.
func expand(tree, dotted map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(dotted)) {
		branch := dotted[key]
		for _, segment := range slices.Backward(segments(key)) {
			branch = map[string]any{segment: branch}
		}
		merge(tree, branch.(map[string]any))
	}
}

// merge copies from into tree, which shares no map with it afterwards.
func merge(tree, from map[string]any) {
	for key, item := range from {
		object, isObject := item.(map[string]any)
		if !isObject {
			tree[key] = item
			continue
		}
		branch, exists := tree[key].(map[string]any)
		if !exists {
			branch = map[string]any{}
			tree[key] = branch
		}
		merge(branch, object)
	}
}

// segments splits a key at the dots outside double quotes. There is at least one.
func segments(key string) (found []string) {
	var segment strings.Builder
	quoted := false
	for _, r := range key {
		switch {
		case r == '"':
			quoted = !quoted
		case r == '.' && !quoted:
			found = append(found, segment.String())
			segment.Reset()
		default:
			segment.WriteRune(r)
		}
	}
	return append(found, segment.String())
}

// namespace returns the namespace that the values describe, or nil.
func (v *Values) namespace(name string) *corev1.Namespace {
	v.indexNamespaces.Do(func() {
		// Of two entries the first counts, and a whole Namespace goes before labels.
		v.byNamespace = map[string]*corev1.Namespace{}
		for _, n := range slices.Backward(v.NamespaceSelector) {
			v.byNamespace[n.Name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
		}
		for i := range slices.Backward(v.Namespaces) {
			v.byNamespace[v.Namespaces[i].Name] = &v.Namespaces[i]
		}
	})
	return v.byNamespace[name]
}

// subresource says what objects of a kind are a subresource of, if anything.
func (v *Values) subresource(kind schema.GroupVersionKind) (parent schema.GroupVersionKind, name string) {
	kindOf := func(r metav1.APIResource) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
	}
	for _, s := range v.Subresources {
		if kindOf(s.Subresource) == kind {
			_, name, _ = strings.Cut(s.Subresource.Name, "/")
			return kindOf(s.ParentResource), name
		}
	}
	return parent, ""
}
