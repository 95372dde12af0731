package classic

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/verifyimages"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// imageRule is both phases of a verifyImages rule. It decides which images
// exceptions and updates leave out, and gives the others to the body.
type imageRule struct {
	rule *policyRule
	body *verifyimages.Rule
	// readsChange says that what is asked of an image depends on the requester or on the old object.
	readsChange bool
	// objectReads are the paths in the object on which it depends.
	objectReads [][]string
}

// recordInputs notes what the expressions of the rule at path read.
func (r *imageRule) recordInputs(uses []build.Use, path *field.Path) {
	var inputs verdictInputs
	for _, use := range uses {
		at := strings.TrimPrefix(use.Field.String(), path.String())
		if !strings.HasPrefix(at, ".context") && !strings.HasPrefix(at, ".verifyImages") {
			continue
		}
		inputs.add(use)
		for _, read := range use.Reads {
			if len(read) > 1 && read[0] == "request" && read[1] == "object" {
				r.objectReads = append(r.objectReads, read[2:])
			}
		}
	}
	r.readsChange = inputs.change
}

// isIdle reports whether the request has no image that the rule is about.
func (r *imageRule) isIdle(s *eval.State) bool {
	images, err := r.body.Images(s, s.Object)
	return err == nil && len(images) == 0
}

// Mutate implements eval.Mutator. It has no outcome, so that a request gets one result for the rule.
func (r *imageRule) Mutate(s *eval.State, object value.Value) (value.Value, eval.Outcome) {
	images, _ := r.images(s, object)
	return r.body.Pin(s, object, images), eval.Outcome{}
}

// Validate implements eval.Validator.
func (r *imageRule) Validate(s *eval.State, object value.Value) eval.Outcome {
	images, outcome := r.images(s, object)
	if len(images) == 0 {
		return outcome
	}
	return r.body.Verify(s, images)
}

// images returns the images to pin and to verify. If there are none, the outcome is the rule's.
func (r *imageRule) images(s *eval.State, object value.Value) ([]verifyimages.Image, eval.Outcome) {
	images, err := r.body.Images(s, object)
	if err != nil {
		// If this were an error, one bad reference would let the others through under failurePolicy: Ignore.
		return nil, eval.Outcome{Status: eval.Fail, Message: "failed to extract images: " + err.Error()}
	}
	if len(images) == 0 {
		return nil, eval.Outcome{}
	}
	if partial := s.PartialExceptions; len(partial) > 0 {
		images = slices.DeleteFunc(images, func(image verifyimages.Image) bool { return r.excepted(s, &image, partial) })
		if len(images) == 0 {
			return nil, s.Excepted("rule is skipped due to policy exceptions", partial)
		}
	}
	if s.Operation == admissionv1.Update && !s.Offline {
		r.markKept(s, images)
	}
	if verify.CopiesDeployment(object) {
		for i := range images {
			images[i].Frozen = true
		}
	}
	return images, eval.Outcome{}
}

// excepted reports whether one of the exceptions still applies when the variable "images"
// holds only this one. An exception for one image then frees no other image beside it.
func (r *imageRule) excepted(s *eval.State, image *verifyimages.Image, exceptions []*eval.Exception) bool {
	defer s.Restore(s.Save())
	s.SetView(nil)
	return slices.ContainsFunc(exceptions, func(exception *eval.Exception) bool {
		code := exception.Code.(*exceptionCode)
		if err := r.rule.bindMissing(s, code.reads); err != nil {
			return false
		}
		verifyimages.BindImages(s, image.Found)
		why, err := code.conditionsMismatch(s)
		applies := why == "" && err == nil
		if applies && s.Explain != nil {
			s.Explain("exception " + exception.Key.String() + " covers image " + image.Text)
		}
		return applies
	})
}

// markKept marks the images that an update leaves as they were. One that has a digest adds
// no content to the cluster, so a rotated key does not keep its workload from being edited or
// rolled over. A tag may name anything by now, and is excused only if the workload winds down.
func (r *imageRule) markKept(s *eval.State, images []verifyimages.Image) {
	before, err := r.body.Images(s, s.OldObject)
	// A request on a subresource can add a debug container, but cannot change the other images.
	fixed := s.Subresource != ""
	if err != nil || !fixed && !r.appliedBefore(s) {
		return
	}
	type place struct{ list, key, text string }
	kept := make(map[place]bool, len(before))
	for i := range before {
		kept[place{before[i].List, before[i].Key, before[i].Text}] = true
	}
	harmless := fixed || windsDown(s.OldObject, s.Object)
	for i := range images {
		if image := &images[i]; kept[place{image.List, image.Key, image.Text}] {
			image.Frozen = harmless || verify.KeepsTags(s.Kind.Kind)
			image.Excused = (harmless || image.Digest != "") && r.rule.Action.MayEnforce()
		}
	}
}

// windsDown reports whether an update is a step towards the end of a workload.
func windsDown(before, after value.Value) bool {
	had, _ := before.At("spec", "replicas").Int()
	has, counted := after.At("spec", "replicas").Int()
	return counted && has < had || !before.At("metadata", "deletionTimestamp").IsNull() ||
		len(after.At("metadata", "finalizers").Items()) < len(before.At("metadata", "finalizers").Items())
}

// appliedBefore reports whether the rule asked the same of the old object as it does of the new.
func (r *imageRule) appliedBefore(s *eval.State) bool {
	shown := s.Shown()
	changed := func(path []string) bool { return !value.Equal(shown.Object.At(path...), shown.OldObject.At(path...)) }
	if r.readsChange || slices.ContainsFunc(r.objectReads, changed) {
		return false
	}
	defer s.Restore(s.Save())
	creation := s.AsCreationOfOld()
	s.SetRequest(creation)
	return s.Matcher.Rematch() && r.preconditionsHold(s, creation)
}

// preconditionsHold evaluates the rule's preconditions on another request.
func (r *imageRule) preconditionsHold(s *eval.State, request *eval.Request) bool {
	if r.rule.preconditions == nil {
		return true
	}
	defer s.Restore(s.Save())
	s.SetRequest(request)
	r.rule.bindDerived(s, s.Object)
	return s.Preconditions(r.rule.preconditions).Status == eval.None
}
