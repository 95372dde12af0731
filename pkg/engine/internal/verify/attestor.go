package verify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/model"
)

// Attestor is one signer, with all that is asked of its signatures. It is read-only once built.
type Attestor struct {
	// Trust is what a signature is verified against.
	Trust model.Attestor
	// KeySecret, if set, is where [Attestor.WithKey] finds Trust.PublicKey.
	KeySecret model.SecretName
	// Identities, unless there are none, must include that of the signature's certificate.
	Identities []Identity
	// Extensions must all be in that certificate.
	Extensions []Extension
	// Annotations must all have been signed.
	Annotations map[string]string
	// Repository and TagPrefix say where the attestor's signatures are, if not beside the image.
	Repository, TagPrefix string

	// keyErr says why the key could not be read from KeySecret.
	keyErr error
}

// Identity describes the certificate of a keyless signature. What is empty is not checked.
type Identity struct {
	// One of the certificate's names must match Subject or SubjectRegExp. Its issuer must
	// match both Issuer and IssuerRegExp. The expressions are not anchored.
	Subject, Issuer             string
	SubjectRegExp, IssuerRegExp *regexp.Regexp
	// Globs says that Subject and Issuer may have wildcards. Otherwise they are exact.
	Globs bool
	// Extensions must all be in the certificate.
	Extensions []Extension
}

// Extension is a glob for one of Fulcio's extensions.
type Extension struct {
	// Key is as the policy wrote it, and OID is its number.
	Key, OID, Pattern string
}

// extensionNames are those of Fulcio's extensions, in the order of their numbers.
var extensionNames = []string{
	"oidcIssuer", "githubWorkflowTrigger", "githubWorkflowSha",
	"githubWorkflowName", "githubWorkflowRepository", "githubWorkflowRef",
}

// ParseExtensions reads additionalExtensions, whose keys are names or numbers.
func ParseExtensions(written map[string]string) ([]Extension, error) {
	var all []Extension
	for _, key := range slices.Sorted(maps.Keys(written)) {
		before := len(all)
		for i, name := range extensionNames {
			if oid := fmt.Sprintf("1.3.6.1.4.1.57264.1.%d", i+1); key == name || key == oid {
				all = append(all, Extension{Key: key, OID: oid, Pattern: written[key]})
			}
		}
		if len(all) == before {
			return nil, fmt.Errorf("invalid certificate extension %s", key)
		}
	}
	return all, nil
}

var errAnnotations = errors.New("no signature matched the required annotations")

// Select returns the signatures that each have the attestor's identity, extensions and
// annotations. If there is none, the error is about the one that came closest.
func (a *Attestor) Select(verified []model.Signature) ([]model.Signature, error) {
	var selected []model.Signature
	var closest error
	for _, signature := range verified {
		if err := a.CheckSigner(signature.Signer); err != nil {
			closest = cmp.Or(closest, err)
		} else if !includes(signature.Annotations, a.Annotations) {
			closest = errAnnotations
		} else {
			selected = append(selected, signature)
		}
	}
	if len(selected) == 0 {
		return nil, cmp.Or(closest, errors.New("no signatures found"))
	}
	return selected, nil
}

func includes(all, some map[string]string) bool {
	for key, want := range some {
		if got, found := all[key]; !found || got != want {
			return false
		}
	}
	return true
}

// CheckSigner returns an error unless a certificate has one of the attestor's identities,
// and all of its extensions.
func (a *Attestor) CheckSigner(signer model.Signer) error {
	var mismatch error
	for i := range a.Identities {
		err := a.Identities[i].check(signer)
		if err == nil {
			mismatch = nil
			break
		}
		mismatch = cmp.Or(mismatch, err)
	}
	if mismatch != nil {
		return mismatch
	}
	return checkExtensions(a.Extensions, signer)
}

func checkExtensions(extensions []Extension, signer model.Signer) error {
	for _, want := range extensions {
		if got, found := signer.Extensions[want.OID]; !found || !glob.Match(want.Pattern, got) {
			return fmt.Errorf("extension mismatch: expected %s for key %s, received %.300s", want.Pattern, want.Key, got)
		}
	}
	return nil
}

func (id *Identity) check(signer model.Signer) error {
	// A certificate without a name has nothing that could match, not even "*".
	if (id.Subject != "" || id.SubjectRegExp != nil) && !slices.ContainsFunc(signer.Subjects, id.hasSubject) {
		expected := id.Subject
		if expected == "" {
			expected = id.SubjectRegExp.String()
		}
		return fmt.Errorf("subject mismatch: expected %s, received %.300s", expected, cmp.Or(strings.Join(signer.Subjects, ", "), "no name"))
	}
	if id.Issuer != "" && !id.matches(id.Issuer, signer.Issuer) {
		return fmt.Errorf("issuer mismatch: expected %s, received %.300s", id.Issuer, signer.Issuer)
	}
	if id.IssuerRegExp != nil && !id.IssuerRegExp.MatchString(signer.Issuer) {
		return fmt.Errorf("issuer mismatch: expected %s, received %.300s", id.IssuerRegExp, signer.Issuer)
	}
	return checkExtensions(id.Extensions, signer)
}

func (id *Identity) hasSubject(name string) bool {
	return id.Subject != "" && id.matches(id.Subject, name) || id.SubjectRegExp != nil && id.SubjectRegExp.MatchString(name)
}

func (id *Identity) matches(pattern, text string) bool {
	return pattern == text || id.Globs && glob.Match(pattern, text)
}
