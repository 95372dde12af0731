package verifyimages

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// This file reads the fields that named an entry's signer before there were attestors.

var publicLog = kyvernov1.TransparencyLogs{Rekor: &kyvernov1.Rekor{URL: verify.PublicLog}}

// legacyAttestors returns the set that the older fields stand for, or nil if there are none.
func legacyAttestors(b *build.Builder, in *kyvernov1.ImageVerification, path *field.Path) *kyvernov1.AttestorSet {
	keyless := in.Issuer != "" || in.Subject != "" || in.Roots != "" || len(in.AdditionalExtensions) > 0
	var attestor kyvernov1.Attestor
	switch {
	case in.Key != "" && keyless:
		b.Invalid(path.Child("key"), "a key has no issuer, subject, roots or additionalExtensions: remove them, or the key")
		return nil
	case in.Key != "":
		attestor.Keys = &kyvernov1.StaticKeyAttestor{PublicKeys: in.Key}
	case keyless:
		attestor.Keyless = &kyvernov1.KeylessAttestor{
			TransparencyLogs: publicLog, Issuer: in.Issuer, Subject: in.Subject, Roots: in.Roots, AdditionalExtensions: in.AdditionalExtensions,
		}
	default:
		return nil
	}
	return &kyvernov1.AttestorSet{Entries: []kyvernov1.Attestor{attestor}}
}

// compileSets compiles the attestors of the field at path, followed by the legacy set if there
// is one. The faults of that set are blamed on the entry, where its fields are written.
func compileSets(b *build.Builder, written []kyvernov1.AttestorSet, legacy *kyvernov1.AttestorSet, options verify.SetOptions, path, entry *field.Path) []verify.Set {
	path = path.Child("attestors")
	if legacy == nil {
		return verify.CompileSets(b, written, options, path)
	}
	sets := verify.CompileSets(b, append(slices.Clip(written), *legacy), options, path)
	if legacy.Entries[0].Keys != nil {
		entry = entry.Child("key")
	}
	for _, fault := range b.Errors {
		if strings.HasPrefix(fault.Field, path.Index(len(written)).String()) {
			fault.Field = entry.String()
		}
	}
	return sets
}
