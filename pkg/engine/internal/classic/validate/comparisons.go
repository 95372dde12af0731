package validate

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxComparisons bounds the work for one update and rule. An edit takes a few
// comparisons for each place that it changes. Past the bound it is not excused.
const maxComparisons = 1000

var (
	// podSpecPaths are where Pods and their controllers keep the spec of a Pod.
	podSpecPaths   = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}
	containerLists = []string{"containers", "initContainers", "ephemeralContainers"}
)

// Worsens reports whether an object has a violation of body that the old object
// lacks, or that cannot be ruled out. List gives the violations of an object.
//
// One expression often checks many things, such as all volumes, and does not say
// which of them fail. So each element or field that is added or changed is also
// compared alone, in a pair of objects that lack its siblings.
func Worsens(body Body, object, oldObject value.Value, list func(value.Value) (Violations, error)) bool {
	now, err := list(object)
	if err != nil {
		return true
	}
	before, err := list(oldObject)
	if err != nil || !before.Include(now) {
		return true
	}
	c := comparison{list: list, left: maxComparisons}
	whole := func(v value.Value) value.Value { return v }
	return hasExpressions(body) && c.within(part{object, whole}, part{oldObject, whole}, nil)
}

// hasExpressions is false for the bodies that name each violation themselves.
func hasExpressions(body Body) bool {
	switch body := body.(type) {
	case *onePattern, *anyPattern, *podSecurity:
		return false
	case loops:
		return slices.ContainsFunc(body, func(f forEach) bool { return hasExpressions(f.body) })
	default:
		return true
	}
}

// part is a value within an object.
type part struct {
	value.Value
	// replace returns the object with another value in its place.
	replace func(value.Value) value.Value
}

func (p part) member(key string) part {
	return part{p.At(key), func(v value.Value) value.Value { return p.replace(p.With(key, v)) }}
}

// element returns an element of a list that has no other.
func (p part) element(item value.Value) part {
	return part{item, func(v value.Value) value.Value { return p.replace(value.Array(v)) }}
}

// only returns the object with this element alone in the list, or with none if it is null.
func (p part) only(item value.Value) value.Value {
	if item.IsNull() {
		return p.replace(value.Array())
	}
	return p.replace(value.Array(item))
}

// withOneScalar returns the object with no scalar in this map but the one that has the key.
func (p part) withOneScalar(key string) value.Value {
	other := func(m value.Member) bool { return m.Key != key && !m.Value.Kind().IsContainer() }
	return p.replace(value.Object(slices.DeleteFunc(slices.Clone(p.Members()), other)...))
}

// withoutContainers returns the spec of a Pod, emptied of its containers of all sorts.
func (p part) withoutContainers() part {
	return part{p.Without("initContainers").Without("ephemeralContainers").With("containers", value.Array()), p.replace}
}

// comparison searches the changes of an update for a new violation.
type comparison struct {
	list func(value.Value) (Violations, error)
	left int
}

// compare reports whether the first object has a violation, and whether one is new.
func (c *comparison) compare(object, oldObject value.Value) (fails, worse bool) {
	if c.left--; c.left < 0 {
		return true, true
	}
	now, err := c.list(object)
	now.dropErrors() // an expression may need what was left out
	if err == nil && len(now) == 0 {
		return false, false
	}
	before, oldErr := c.list(oldObject)
	if err != nil || oldErr != nil {
		// A lookup may need what was left out too, and then fails for both objects.
		return false, err == nil || oldErr == nil
	}
	return true, !before.Include(now)
}

// within reports whether a change within a map or list is a new violation. Path has the keys that lead to it.
func (c *comparison) within(now, before part, path []string) bool {
	if now.Kind() == value.KindArray {
		return c.withinList(now, before, path)
	}
	// The scalars at the top and in metadata say which object it is.
	identifies := len(path) == 0 || slices.Equal(path, []string{"metadata"})
	isPodSpec := slices.ContainsFunc(podSpecPaths, func(known []string) bool { return slices.Equal(known, path) })
	for _, m := range now.Members() {
		inner := append(slices.Clip(path), m.Key)
		var worse bool
		switch old := before.At(m.Key); {
		case identifies && m.Key == "managedFields", value.Equal(m.Value, old):
		case isPodSpec && slices.Contains(containerLists, m.Key):
			list, oldList := now.withoutContainers().member(m.Key), before.withoutContainers().member(m.Key)
			worse = c.withinList(part{m.Value, list.replace}, part{old, oldList.replace}, inner)
		case m.Value.Kind().IsContainer():
			worse = c.within(now.member(m.Key), before.member(m.Key), inner)
		case !identifies:
			_, worse = c.compare(now.withOneScalar(m.Key), before.withOneScalar(m.Key))
		}
		if worse {
			return true
		}
	}
	return false
}

func (c *comparison) withinList(now, before part, path []string) bool {
	replaced := slices.Clone(before.Items())
	var changed []value.Value
	for _, item := range now.Items() {
		if take(&replaced, func(old value.Value) bool { return value.Equal(old, item) }).IsNull() {
			changed = append(changed, item)
		}
		if len(changed) > c.left {
			return true
		}
	}
	for _, item := range changed {
		// Elements without a name are taken to replace each other in order.
		old := take(&replaced, func(old value.Value) bool { return old.At("name").Str() == item.At("name").Str() })
		fails, worse := c.compare(now.only(item), before.only(old))
		if worse || fails && !old.IsNull() && c.within(now.element(item), before.element(old), append(slices.Clip(path), "*")) {
			return true
		}
	}
	return false
}

// take removes the first item that fits and returns it, or else null.
func take(items *[]value.Value, fits func(value.Value) bool) value.Value {
	i := slices.IndexFunc(*items, fits)
	if i < 0 {
		return value.Value{}
	}
	item := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return item
}
