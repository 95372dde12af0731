package verifyimages

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// extractor is one item of imageExtractors.
type extractor struct {
	// steps lead to the images themselves. A * is every element or member.
	steps     []string
	name, key string
	transform *jmespath.Expr
}

func compileExtractors(b *build.Builder, in map[string][]kyvernov1.ImageExtractor, path *field.Path) map[string][]extractor {
	all := map[string][]extractor{}
	for _, kind := range slices.Sorted(maps.Keys(in)) {
		for i, written := range in[kind] {
			at := path.Key(kind).Index(i)
			x := extractor{name: cmp.Or(written.Name, "custom"), key: written.Key}
			for step := range strings.SplitSeq(written.Path, "/") {
				if step = strings.TrimSpace(step); step != "" {
					x.steps = append(x.steps, step)
				}
			}
			if written.Value != "" {
				x.steps = append(x.steps, written.Value)
			}
			if len(x.steps) == 0 {
				b.Add(field.Required(at.Child("path"), "an extractor needs the path to its images"))
			}
			if written.JMESPath != "" {
				// The expression reads the string that was found, and none of the rule's variables.
				uses := b.Uses
				x.transform = b.Expr(written.JMESPath, at.Child("jmesPath"))
				b.Uses = uses
			}
			all[kind] = append(all[kind], x)
		}
	}
	return all
}

// extractAll returns every image that the extractors find, even those that share a name and a key.
func extractAll(s *eval.State, extractors []extractor, object value.Value) (all []image.Found, err error) {
	for i := range extractors {
		if all, err = extractors[i].walk(s, value.Value{}, object, nil, all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// walk appends the images below v, which is at path within its parent's object.
func (x *extractor) walk(s *eval.State, parent, v value.Value, path []string, all []image.Found) (_ []image.Found, err error) {
	found := image.Found{List: x.name, Field: path}
	if len(path) == len(x.steps) {
		if strings.TrimSpace(v.Str()) == "" {
			return all, nil
		}
		if err := x.read(s, parent, v, &found); err != nil {
			return nil, fmt.Errorf("%s: %w", found.Pointer(), err)
		}
		return append(all, found), nil
	}
	var children []value.Member
	switch step := x.steps[len(path)]; {
	case v.IsNull():
	case step == "*" && !v.Kind().IsContainer():
		return nil, fmt.Errorf("%s: invalid type: * needs a list or an object", found.Pointer())
	case step == "*":
		children = v.Members()
		for i, item := range v.Items() {
			children = append(children, value.Member{Key: strconv.Itoa(i), Value: item})
		}
	case v.Kind() != value.KindObject:
		return nil, fmt.Errorf("%s: invalid image config: %s is not in an object", found.Pointer(), step)
	default:
		children = []value.Member{{Key: step, Value: v.At(step)}}
	}
	for _, child := range children {
		if all, err = x.walk(s, v, child.Value, append(slices.Clip(path), child.Key), all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// read fills in the image that the string v, a member of parent, stands for.
func (x *extractor) read(s *eval.State, parent, v value.Value, found *image.Found) (err error) {
	found.Key, found.Text = found.Pointer(), v.Str()
	if x.key != "" {
		if found.Key = parent.At(x.key).Str(); found.Key == "" {
			return errors.New("invalid key: there is no " + x.key + " beside the image")
		}
	}
	if x.transform != nil {
		result, err := x.transform.Search(&s.Scope, v)
		if err != nil {
			return err
		}
		if result.Kind() != value.KindString {
			return fmt.Errorf("jmespath %s must produce a string, but produced %.300s", x.transform, result)
		}
		found.Source, found.Text = v.Str(), result.Str()
	}
	if found.Reference, err = image.Parse(found.Text, s.DefaultRegistry); err != nil {
		return fmt.Errorf("invalid image '%.300s' (%w)", found.Text, errors.Unwrap(err))
	}
	return nil
}
