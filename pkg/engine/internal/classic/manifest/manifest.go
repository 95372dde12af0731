// Package manifest evaluates validate.manifests: an object must equal a signed copy of
// itself, which it carries in its annotations.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

const defaultDomain = "cosign.sigstore.dev"

// Check is a compiled validate.manifests.
type Check struct {
	// domain prefixes the annotations that hold the copy and its signatures.
	domain       string
	attestors    *verify.Templated[[]verify.Set]
	ignoreFields []kyvernov1.ObjectFieldBinding
}

// Compile records the faults of a validate.manifests in b.
func Compile(b *build.Builder, in *kyvernov1.Manifests, path *field.Path) *Check {
	if in.Repository != "" {
		b.Unsupported(path.Child("repository"))
	}
	if in.DryRun != nil && in.DryRun.Enable {
		b.Unsupported(path.Child("dryRun", "enable"))
	}
	at := path.Child("attestors")
	if len(in.Attestors) == 0 {
		b.Add(field.Required(at, "an attestor is required"))
	}
	compileSets := func(b *build.Builder, written []kyvernov1.AttestorSet, unresolved bool) []verify.Set {
		return verify.CompileSets(b, written, verify.SetOptions{Format: model.CosignTags, Detached: true, Unresolved: unresolved}, at)
	}
	return &Check{
		domain:       cmp.Or(in.AnnotationDomain, defaultDomain),
		attestors:    verify.NewTemplated(b, in.Attestors, at, compileSets),
		ignoreFields: in.IgnoreFields,
	}
}

// Validate judges an object. Only a trust root or a key's Secret that cannot be reached
// is an error, so that failurePolicy never admits a bad signature.
func (c *Check) Validate(s *eval.State, object value.Value) eval.Outcome {
	if object.IsNull() {
		return eval.Outcome{}
	}
	sets, err := c.attestors.Eval(s)
	if err != nil {
		return eval.Errorf("%w", err)
	}
	annotations := object.At("metadata", "annotations")
	signed, unreadable := readSigned(annotations, c.domain)
	compare := sync.OnceValue(func() error { return c.compare(signed.blob, object) })
	err = verify.CheckSets(verify.WithKeys(s, sets), func(attestor *verify.Attestor) error {
		if unreadable != nil {
			return unreadable
		}
		if err := signed.checkSigner(s, attestor); err != nil {
			return err
		}
		for key, want := range attestor.Annotations {
			if got, found := annotations.Get(key); !found || got.Str() != want {
				return errors.New("the object does not have the required annotations")
			}
		}
		// The copy is unpacked and parsed only now that someone trusted has signed it.
		return compare()
	})
	if short, ok := errors.AsType[*verify.Shortfall](err); ok {
		err = fmt.Errorf("manifest verification failed; verifiedCount %d; requiredCount %d; message %w", short.Verified, short.Required, short)
	}
	if err != nil {
		return verify.Outcome(err)
	}
	required := 0
	for i := range sets {
		required += sets[i].Required()
	}
	message := fmt.Sprintf("verified manifest signatures; manifest verification succeeded; verifiedCount %[1]d; requiredCount %[1]d", required)
	return eval.Outcome{Status: eval.Pass, Message: message}
}

// compare returns an error unless the blob holds a copy of the object.
func (c *Check) compare(blob []byte, object value.Value) error {
	copies, err := copiesOf(object, blob)
	if err != nil {
		return fmt.Errorf("the signed manifest cannot be read: %.300s", err.Error())
	}
	if len(copies) == 0 {
		return errors.New("YAML manifest not found for this resource: what was signed holds no object of this kind and name")
	}
	var first []difference
	for _, written := range copies {
		// An API server sends an object as it would store it, and a file has it as it was written.
		for _, signed := range []value.Value{asStored(written), written} {
			found := differences(signed, object, c.ignored(object))
			if len(found) == 0 {
				return nil
			}
			if first == nil {
				first = found
			}
		}
	}
	return fmt.Errorf("failed to verify signature. diff found; %s", describe(first, isKind(object, "v1", "Secret")))
}

// Content returns a text that changes whenever a field that has to be signed does.
func (c *Check) Content(object value.Value) string {
	var members []value.Member
	for _, d := range differences(value.Value{}, object, c.ignored(object)) {
		members = append(members, value.Member{Key: d.path, Value: d.actual})
	}
	return value.Object(members...).String()
}

// ignored returns globs for the fields of an object that need not be signed.
func (c *Check) ignored(object value.Value) []string {
	fields := slices.Clone(alwaysIgnored)
	for _, name := range []string{"message", "signature", "signature_*", "certificate", "certificate_*", "bundle", "bundle_*"} {
		fields = append(fields, "metadata.annotations."+c.domain+"/"+name)
	}
	selects := func(want kyvernov1.ObjectReference) bool {
		matches := func(pattern, text string) bool { return pattern == "" || glob.Match(pattern, text) }
		kind, metadata := kindOf(object), object.At("metadata")
		return matches(want.Group, kind.Group) && matches(want.Version, kind.Version) && matches(want.Kind, kind.Kind) &&
			matches(want.Name, metadata.At("name").Str()) && matches(want.Namespace, metadata.At("namespace").Str())
	}
	for _, binding := range c.ignoreFields {
		if len(binding.Objects) == 0 || slices.ContainsFunc(binding.Objects, selects) {
			fields = append(fields, binding.Fields...)
		}
	}
	return fields
}
