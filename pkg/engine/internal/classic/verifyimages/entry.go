package verifyimages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

// entry is one item of verifyImages.
type entry struct {
	references                                     []string
	mutateDigest, verifyDigest, required, useCache bool
	// demands holds the fields whose variables are substituted before any image is looked at.
	demands *verify.Templated[*demands]
	// conditions holds the blocks of each attestation. They are evaluated for each statement.
	conditions [][]*condition.Block
	// deny is nil unless the entry has validate.deny.
	deny *denial
}

// demands say what must have been signed, by whom, and where to look for it.
type demands struct {
	skip       []string
	access     model.RegistryAccess
	repository string
	format     model.SignatureFormat
	// signatureFormats may have more than format, which is all that attestations have.
	signatureFormats []model.SignatureFormat
	attestors        []verify.Set
	attestations     []attestation
}

type attestation struct {
	name, predicateType string
	attestors           []verify.Set
}

type denial struct {
	conditions *condition.Block
	message    *template.Template
}

var formats = map[string]model.SignatureFormat{
	"": model.CosignTags, "Cosign": model.CosignTags, "SigstoreBundle": model.SigstoreBundles, "Notary": model.Notary,
}

func compileEntry(b *build.Builder, namespace string, in *kyvernov1.ImageVerification, path *field.Path) *entry {
	e := &entry{
		references:   compileReferences(b, in, path),
		mutateDigest: ptr.Deref(in.MutateDigest, true),
		verifyDigest: ptr.Deref(in.VerifyDigest, true),
		required:     ptr.Deref(in.Required, true),
		useCache:     ptr.Deref(in.UseCache, true),
	}
	build.OneOf(b, path.Child("failureAction"), in.FailureAction, kyvernov1.Audit, kyvernov1.Enforce)
	build.OneOf(b, path.Child("type"), in.Type, "Cosign", "SigstoreBundle", "Notary")

	// rest is the entry without the fields that can read a statement.
	rest := in.DeepCopy()
	rest.Validate = nil
	for i := range in.Attestations {
		at := path.Child("attestations").Index(i)
		e.conditions = append(e.conditions, compileConditions(b, in.Attestations[i].Conditions, at.Child("conditions")))
		rest.Attestations[i].Conditions = nil
	}
	if v, at := in.Validate, path.Child("validate"); v != nil && v.Deny != nil {
		e.deny = &denial{b.Conditions(v.Deny.Conditions, at.Child("deny", "conditions")), b.Text(v.Message, at.Child("message"))}
		if len(in.Attestations) == 0 {
			b.Invalid(at, "validate tests attestations, and the entry has none")
		}
	}
	e.demands = verify.NewTemplated(b, *rest, path, func(b *build.Builder, in kyvernov1.ImageVerification, unresolved bool) *demands {
		return compileDemands(b, &in, verify.SetOptions{Format: formats[in.Type], Namespace: namespace, Unresolved: unresolved}, path)
	})
	return e
}

func compileReferences(b *build.Builder, in *kyvernov1.ImageVerification, path *field.Path) []string {
	references := slices.Clone(in.ImageReferences)
	if in.Image != "" {
		references = append(references, in.Image)
	}
	if len(references) == 0 {
		b.Invalid(path, "An image reference is required")
	}
	if slices.ContainsFunc(references, func(pattern string) bool { return strings.Contains(pattern, "{{") }) {
		b.Invalid(path.Child("imageReferences"), "a rule should not have variables in image reference section")
	}
	return image.WithUsualHosts(references)
}

func compileDemands(b *build.Builder, in *kyvernov1.ImageVerification, options verify.SetOptions, path *field.Path) *demands {
	credentials := verify.CredentialsOf(in.ImageRegistryCredentials)
	d := &demands{
		skip:             image.WithUsualHosts(in.SkipImageReferences),
		access:           verify.Access(b, options.Namespace, credentials, path.Child("imageRegistryCredentials")),
		repository:       in.Repository,
		format:           options.Format,
		signatureFormats: []model.SignatureFormat{options.Format},
	}
	if in.CosignOCI11 && d.format == model.CosignTags {
		d.signatureFormats = []model.SignatureFormat{model.CosignReferrers, model.CosignTags}
	}
	if in.Repository != "" && d.format == model.Notary {
		b.Invalid(path.Child("repository"), "repository field is not allowed for type notary")
	}

	// The older fields name who signed the attestations, if there are any, and otherwise the image.
	legacy := legacyAttestors(b, in, path)
	options.Annotations = in.Annotations
	if len(in.Attestations) == 0 {
		d.attestors = compileSets(b, in.Attestors, legacy, options, path, path)
		return d
	}
	d.attestors = compileSets(b, in.Attestors, nil, options, path, path)
	if len(in.Attestors) > 0 {
		options.Annotations = nil // they are asked of the signatures
	}
	for i, stated := range in.Attestations {
		at := path.Child("attestations").Index(i)
		options.Prefix = fmt.Sprintf(".attestations[%d]", i)
		a := attestation{name: stated.Name, predicateType: cmp.Or(stated.Type, stated.PredicateType)}
		if stated.PredicateType != "" {
			b.WarnAt(at.Child("predicateType"), "predicateType has been deprecated use 'type: %s' instead of 'predicateType: %[1]s'", stated.PredicateType)
		}
		if a.predicateType == "" {
			b.Add(field.Required(at.Child("type"), "missing type"))
		}
		if len(stated.Attestors) == 0 && legacy == nil {
			stated.Attestors = anyKeylessSigner(b, d.format, at.Child("attestors"))
		}
		a.attestors = compileSets(b, stated.Attestors, legacy, options, at, path)
		d.attestations = append(d.attestations, a)
	}
	return d
}

// anyKeylessSigner returns the attestors of an attestation that names none.
func anyKeylessSigner(b *build.Builder, format model.SignatureFormat, path *field.Path) []kyvernov1.AttestorSet {
	if format != model.CosignTags {
		b.Add(field.Required(path, "an attestation needs attestors of its own"))
		return nil
	}
	b.WarnAt(path, "the attestation has no attestors of its own, so anyone with a Sigstore certificate can sign it")
	return []kyvernov1.AttestorSet{{Entries: []kyvernov1.Attestor{{Keyless: &kyvernov1.KeylessAttestor{TransparencyLogs: publicLog}}}}}
}

// selects reports whether the entry is about an image, however that is spelled. A
// pattern for tags still matches once the tag is pinned, or pinning would exempt the image.
func (e *entry) selects(ref image.Reference) bool {
	return slices.ContainsFunc(ref.Repositories(), func(repository string) bool {
		return glob.MatchAny(e.references, repository+":"+ref.Tag) ||
			ref.Digest != "" && glob.MatchAny(e.references, repository+"@"+ref.Digest)
	})
}

// skips reports whether skipImageReferences exempts an image. A container runtime ignores the
// tag beside a digest, so a pattern for certain tags counts only if the tag names that digest.
func (d *demands) skips(session verify.Session, ref image.Reference) (bool, error) {
	if len(d.skip) == 0 {
		return false, nil
	}
	listed := func(suffix string) bool {
		return slices.ContainsFunc(ref.Repositories(), func(repository string) bool { return glob.MatchAny(d.skip, repository+suffix) })
	}
	switch {
	case ref.Digest == "":
		return listed(":" + ref.Tag), nil
	case listed("@" + ref.Digest):
		return true, nil
	case ref.Tag == "" || !listed(":"+ref.Tag):
		return false, nil
	case listed(":"): // the pattern is for every tag
		return true, nil
	}
	return session.TagHasDigest(d.access, ref)
}

// verifies reports whether anything must have been signed.
func (d *demands) verifies() bool { return len(d.attestors)+len(d.attestations) > 0 }
