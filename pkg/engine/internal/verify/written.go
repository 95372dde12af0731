package verify

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/model"
)

// This file reads the attestor sets of a ClusterPolicy or Policy.

const (
	// PublicLog is Sigstore's transparency log.
	PublicLog = "https://rekor.sigstore.dev"
	// maxNesting bounds the depth of attestor sets. Real policies have one or two levels.
	maxNesting = 16
)

// SetOptions say how to read attestor sets.
type SetOptions struct {
	// Format is that of the signatures. It decides which fields are allowed.
	Format model.SignatureFormat
	// Namespace is the policy's. Unless it is empty, keys must be in its Secrets.
	Namespace string
	// Prefix starts the path of each entry in messages, before ".attestors[0]".
	Prefix string
	// Annotations are for the attestors that have none.
	Annotations map[string]string
	// Detached says that the signatures come with the object, and are in no registry. Keys and
	// certificates then need an entry in a log only if they have a rekor block.
	Detached bool
	// Unresolved says that variables have not been substituted. A value that has one is not
	// checked, and the sets are not fit for use.
	Unresolved bool
}

// CompileSets reads attestor sets, and records their faults in b. The path is that of the
// list. For sets that may have variables, call it through [NewTemplated].
func CompileSets(b *build.Builder, written []kyvernov1.AttestorSet, options SetOptions, path *field.Path) []Set {
	c := setCompiler{b, options}
	sets := make([]Set, len(written))
	for i := range written {
		sets[i] = c.set(&written[i], fmt.Sprintf("%s.attestors[%d]", options.Prefix, i), path.Index(i), 0)
	}
	return sets
}

type setCompiler struct {
	*build.Builder
	SetOptions
}

func (c setCompiler) pending(text string) bool { return c.Unresolved && strings.Contains(text, "{{") }

func (c setCompiler) set(in *kyvernov1.AttestorSet, shown string, path *field.Path, depth int) Set {
	var set Set
	if len(in.Entries) == 0 {
		c.Invalid(path, "An entry is required")
	}
	faults, keysPending := len(c.Errors), false
	for i := range in.Entries {
		entry, at := &in.Entries[i], path.Child("entries").Index(i)
		// Messages number the entries after those with several keys have been expanded.
		next := func() string { return fmt.Sprintf("%s.entries[%d]", shown, len(set.Entries)) }
		switch {
		case build.Count(entry.Keys != nil, entry.Certificates != nil, entry.Keyless != nil, entry.Attestor != nil) != 1:
			c.Invalid(at, "keys, certificates, keyless, or a nested attestor is required")
		case entry.Attestor != nil && depth == maxNesting:
			c.Invalid(at.Child("attestor"), "attestors are nested more than %d levels deep", maxNesting)
		case entry.Attestor != nil:
			nested := build.Decode[kyvernov1.AttestorSet](c.Builder, entry.Attestor.Raw, at.Child("attestor"))
			inherit(&nested, entry)
			set.Entries = append(set.Entries, Entry{Nested: new(c.set(&nested, next()+".attestor", at.Child("attestor"), depth+1))})
		default:
			keysPending = keysPending || entry.Keys != nil && c.pending(entry.Keys.PublicKeys)
			attestors, kind := c.attestors(entry, at)
			for _, attestor := range attestors {
				set.Entries = append(set.Entries, Entry{Path: next() + kind, Attestor: attestor, signer: attestor.Signer()})
			}
		}
	}
	if in.Count != nil {
		set.Count = int(*in.Count)
		switch {
		case set.Count < 1:
			c.Invalid(path.Child("count"), "must be at least 1")
		case set.Count > len(set.Entries) && !keysPending && len(c.Errors) == faults:
			c.Invalid(path, "Count cannot exceed length of entries")
		}
	}
	return set
}

// inherit applies what is written beside a nested set to those of its entries that do not say otherwise.
func inherit(nested *kyvernov1.AttestorSet, outer *kyvernov1.Attestor) {
	for i := range nested.Entries {
		entry := &nested.Entries[i]
		entry.Repository = cmp.Or(entry.Repository, outer.Repository)
		entry.SignatureAlgorithm = cmp.Or(entry.SignatureAlgorithm, outer.SignatureAlgorithm)
		for key, text := range outer.Annotations {
			if entry.Annotations == nil {
				entry.Annotations = map[string]string{}
			}
			entry.Annotations[key] = cmp.Or(entry.Annotations[key], text)
		}
	}
}

// attestors returns one attestor for each key of an entry, and the end of their path.
func (c setCompiler) attestors(in *kyvernov1.Attestor, path *field.Path) (all []*Attestor, kind string) {
	a := &Attestor{Annotations: in.Annotations, Repository: in.Repository}
	if len(a.Annotations) == 0 {
		a.Annotations = c.Annotations
	}
	if c.Detached && in.Repository != "" {
		c.Unsupported(path.Child("repository"))
	}
	a.Trust.IgnoreLog = c.Detached && in.Keyless == nil
	a.Trust.HashAlgorithm = c.hash(in.SignatureAlgorithm, path.Child("signatureAlgorithm"))
	switch {
	case c.Format == model.Notary:
		c.notary(a, in, path)
		return []*Attestor{a}, ""
	case in.Keys != nil:
		return c.keys(a, in.Keys, path.Child("keys")), ".keys"
	case in.Certificates != nil:
		c.certificates(a, in.Certificates, path.Child("certificates"))
		setLogs(&a.Trust, in.Certificates.TransparencyLogs)
		return []*Attestor{a}, ".certificates"
	default:
		c.keyless(a, in.Keyless, path.Child("keyless"))
		return []*Attestor{a}, ".keyless"
	}
}

// hash returns "" for sha256, which the API server fills in wherever a hash can be written.
func (c setCompiler) hash(name string, path *field.Path) string {
	if name == "" || name == "sha256" {
		return ""
	}
	if !slices.Contains([]string{"sha224", "sha384", "sha512"}, name) && !c.pending(name) {
		c.Invalid(path, "Invalid signature algorithm provided")
	}
	return name
}

func (c setCompiler) keys(a *Attestor, in *kyvernov1.StaticKeyAttestor, path *field.Path) (all []*Attestor) {
	setLogs(&a.Trust, in.TransparencyLogs)
	a.Trust.HashAlgorithm = cmp.Or(a.Trust.HashAlgorithm, c.hash(in.SignatureAlgorithm, path.Child("signatureAlgorithm")))
	text, at := in.PublicKeys, path.Child("publicKeys")
	switch {
	case text != "":
	case in.Secret != nil:
		text, at = secretScheme+in.Secret.Namespace+"/"+in.Secret.Name, path.Child("secret")
	case in.KMS != "":
		text, at = in.KMS, path.Child("kms")
	default:
		c.Invalid(path, "A public key, kms key or secret is required")
		return nil
	}
	if strings.HasPrefix(strings.TrimSpace(text), secretScheme) {
		c.Lookup(KeyLookup)
	}
	keys, secret, err := ParseKeys(text)
	switch {
	case c.pending(text) && (secret.Name != "" || !scheme.MatchString(text) || strings.HasPrefix(text, secretScheme)):
		return []*Attestor{a}
	case err != nil:
		RefuseKey(c.Builder, at, err)
		return nil
	case secret.Name != "" && c.Namespace != "" && secret.Namespace != c.Namespace:
		c.Add(field.Forbidden(at, "a policy in namespace "+c.Namespace+" can use only the Secrets of that namespace"))
		return nil
	case secret.Name != "":
		a.KeySecret = secret
		return []*Attestor{a}
	}
	for _, key := range keys {
		one := *a
		one.Trust.PublicKey = key
		all = append(all, &one)
	}
	return all
}

// KeyLookup is the name, among a rule's lookups, of reading a key from a Secret.
const KeyLookup = "keySecret"

// RefuseKey records an error of [ParseKeys]. A KMS counts as something that Sluice lacks.
func RefuseKey(b *build.Builder, path *field.Path, err error) {
	if errors.Is(err, ErrKeyReference) {
		b.Add(field.Forbidden(path, err.Error()).WithOrigin(build.OriginUnsupported))
		return
	}
	b.Invalid(path, "%v", err)
}

func (c setCompiler) certificates(a *Attestor, in *kyvernov1.CertificateAttestor, path *field.Path) {
	if in.Certificate == "" && in.CertificateChain == "" {
		c.Invalid(path, "cert or certChain required")
	}
	a.Trust.Certificate, a.Trust.CertificateChain = in.Certificate, in.CertificateChain
	if decoded, err := base64.StdEncoding.DecodeString(in.Certificate); err == nil {
		a.Trust.Certificate = string(decoded)
	}
}

func (c setCompiler) keyless(a *Attestor, in *kyvernov1.KeylessAttestor, path *field.Path) {
	switch {
	case in.Rekor == nil && in.Roots == "":
		c.Invalid(path, "Either Rekor URL or roots are required")
	case in.Rekor != nil && in.Rekor.URL == "":
		c.Invalid(path, "An URL is required")
	}
	a.Trust.Keyless, a.Trust.Roots = true, in.Roots
	setLogs(&a.Trust, in.TransparencyLogs)
	id := Identity{
		Subject:       in.Subject,
		Issuer:        in.Issuer,
		SubjectRegExp: c.regExp(in.SubjectRegExp, path.Child("subjectRegExp")),
		IssuerRegExp:  c.regExp(in.IssuerRegExp, path.Child("issuerRegExp")),
		Globs:         c.Format != model.SigstoreBundles,
	}
	if c.Format == model.SigstoreBundles && (in.Subject+in.SubjectRegExp == "" || in.Issuer+in.IssuerRegExp == "") {
		c.Invalid(path, "an issuer and a subject are required for type SigstoreBundle")
	}
	a.Identities = []Identity{id}
	var err error
	if a.Extensions, err = ParseExtensions(in.AdditionalExtensions); err != nil && !c.pending(err.Error()) {
		c.Invalid(path.Child("additionalExtensions"), "%v", err)
	}
}

func (c setCompiler) regExp(text string, path *field.Path) *regexp.Regexp {
	if text == "" || c.pending(text) {
		return nil
	}
	expression, err := regexp.Compile(text)
	if err != nil {
		c.Invalid(path, "%v", err)
	}
	return expression
}

func (c setCompiler) notary(a *Attestor, in *kyvernov1.Attestor, path *field.Path) {
	refuse := func(written bool, at *field.Path, name string) {
		if written {
			c.Invalid(at, "%s field is not allowed for type notary", name)
		}
	}
	refuse(in.Keys != nil, path, "Keys")
	refuse(in.Keyless != nil, path, "Keyless")
	refuse(len(a.Annotations) > 0, path, "annotations")
	refuse(in.Repository != "", path, "repository")
	refuse(a.Trust.HashAlgorithm != "", path, "signatureAlgorithm")
	if in.Certificates == nil {
		return
	}
	at, logs := path.Child("certificates"), in.Certificates.TransparencyLogs
	c.certificates(a, in.Certificates, at)
	refuse(logs.Rekor != nil && !logs.Rekor.IgnoreTlog, at, "rekor")
	if logs.CTLog != nil {
		refuse(logs.CTLog.PubKey != "", at, "ctlog.pubkey")
		a.Trust.TimestampChain = logs.CTLog.TSACertChain
	}
}

func setLogs(trust *model.Attestor, in kyvernov1.TransparencyLogs) {
	trust.LogURL = PublicLog
	if log := in.Rekor; log != nil {
		trust.IgnoreLog, trust.LogKey, trust.LogURL = log.IgnoreTlog, log.PubKey, cmp.Or(log.URL, PublicLog)
	}
	if log := in.CTLog; log != nil {
		trust.IgnoreSCT, trust.CertificateLogKey, trust.TimestampChain = log.IgnoreSCT, log.PubKey, log.TSACertChain
	}
}
