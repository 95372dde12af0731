// Package verifyimages is the body of a verifyImages rule. [Rule.Images] finds the images
// that the rule is about. The mutating phase only pins them, with [Rule.Pin]. The validating
// phase gives the verdict, with [Rule.Verify], and trusts nothing that the first has done.
package verifyimages

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Rule is a compiled list of verifyImages entries.
type Rule struct {
	entries []*entry
	// extractors replace the built-in lists of images, by kind.
	extractors map[string][]extractor
}

// Image is an image that a rule is about, and how the request treats it.
type Image struct {
	image.Found
	// Frozen says that a tag must stay as it is, because pinning it would harm the workload.
	Frozen bool
	// Excused says that a failure of the image is an existing violation, and does not count.
	Excused bool
}

// Compile compiles the rule at path, of a policy in a namespace. enforced says
// whether the rule denies requests anywhere.
func Compile(b *build.Builder, namespace string, in *kyvernov1.Rule, enforced bool, path *field.Path) *Rule {
	rule := &Rule{extractors: compileExtractors(b, in.ImageExtractors, path.Child("imageExtractors"))}
	for i := range in.VerifyImages {
		at := path.Child("verifyImages").Index(i)
		e := compileEntry(b, namespace, &in.VerifyImages[i], at)
		if e.mutateDigest && !enforced {
			b.Invalid(at.Child("mutateDigest"), "mutateDigest must be set to false for ‘Audit’ failure action")
		}
		rule.entries = append(rule.entries, e)
	}
	return rule
}

// FailureAction returns the one action of a rule's entries: Enforce if any says so, and
// otherwise the first that is stated. It is empty if they leave it to the policy.
func FailureAction(entries []kyvernov1.ImageVerification) (action kyvernov1.ValidationFailureAction) {
	for i := range entries {
		if stated := entries[i].FailureAction; action == "" || stated == kyvernov1.Enforce {
			action = stated
		}
	}
	return action
}

// Images returns the images of an object that some entry selects.
func (r *Rule) Images(s *eval.State, object value.Value) ([]Image, error) {
	all, err := r.find(s, object)
	if err != nil {
		return nil, err
	}
	var selected []Image
	for i := range all {
		if slices.ContainsFunc(r.entries, func(e *entry) bool { return e.selects(all[i].Reference) }) {
			selected = append(selected, Image{Found: all[i]})
		}
	}
	return selected, nil
}

func (r *Rule) find(s *eval.State, object value.Value) ([]image.Found, error) {
	extractors, custom := r.extractors[object.At("kind").Str()]
	if !custom {
		return image.InWorkload(object, s.DefaultRegistry)
	}
	return extractAll(s, extractors, object)
}

// BindExtracted binds the variable "images" for a kind that has extractors, and
// reports whether the object's has.
func (r *Rule) BindExtracted(s *eval.State, object value.Value) bool {
	extractors, custom := r.extractors[object.At("kind").Str()]
	if !custom {
		return false
	}
	// An error is reported when the rule looks for its images.
	found, _ := extractAll(s, extractors, object)
	BindImages(s, found...)
	return true
}

// BindImages binds the variable "images" to just these.
func BindImages(s *eval.State, images ...image.Found) {
	lists := map[string][]value.Member{}
	for i := range images {
		found := &images[i]
		lists[found.List] = append(lists[found.List], value.Member{Key: found.Key, Value: found.Variable()})
	}
	variable := value.Object()
	for name, members := range lists {
		variable = variable.With(name, value.Object(members...))
	}
	s.Bind("images", variable, scope.FromRequest)
}
