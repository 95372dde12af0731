package images

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

var (
	cosignFormats = []model.SignatureFormat{model.CosignTags, model.SigstoreBundles}
	notaryFormats = []model.SignatureFormat{model.Notary}
)

// attestor is an entry of spec.attestors.
type attestor struct {
	// written lacks the fields that are computed.
	written  verify.Attestor
	computed []computedField
	notary   bool
	access   model.RegistryAccess
}

// computedField is a field of an attestor that an expression gives.
type computedField struct {
	path string
	expr *cel.Expr
	set  setter
}

// setter stores a text in one field of an attestor.
type setter func(a *verify.Attestor, text string) error

// load returns the attestor as it is for one request.
func (a *attestor) load(s *eval.State, activation *cel.Activation) (*verify.Attestor, error) {
	if len(a.computed) == 0 {
		return a.written.WithKey(s), nil
	}
	loaded := a.written
	loaded.Identities = slices.Clone(loaded.Identities)
	for _, f := range a.computed {
		result, err := activation.Eval(f.expr)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
		// An empty text would switch the constraint off.
		text, _ := result.(types.String)
		if strings.TrimSpace(string(text)) == "" {
			return nil, fmt.Errorf("%s gives no text", f.path)
		}
		activation.Note(string(text))
		if err := f.set(&loaded, strings.Clone(string(text))); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return loaded.WithKey(s), nil
}

func (a *attestor) formats() []model.SignatureFormat {
	if a.notary {
		return notaryFormats
	}
	return cosignFormats
}

func (c compiler) attestor(in policiesv1.Attestor, path *field.Path) *attestor {
	a := &attestor{access: c.access}
	switch {
	case build.Count(in.Cosign != nil, in.Notary != nil) != 1:
		c.Invalid(path, "exactly one of cosign and notary is required")
	case in.Notary != nil:
		at := path.Child("notary")
		if in.Notary.Certs == nil {
			c.Add(field.Required(at.Child("certs"), "nothing would be trusted"))
		}
		a.notary = true
		c.text(a, in.Notary.Certs, at.Child("certs"), setChain)
		c.text(a, in.Notary.TSACerts, at.Child("tsaCerts"), setTimestampChain)
	default:
		c.cosign(a, in.Cosign, path.Child("cosign"))
	}
	return a
}

func (c compiler) cosign(a *attestor, in *policiesv1.Cosign, path *field.Path) {
	switch {
	case build.Count(in.Key != nil, in.Keyless != nil, in.Certificate != nil) != 1:
		c.Invalid(path, "exactly one of key, keyless and certificate is required")
	case in.Key != nil:
		c.key(a, in.Key, path.Child("key"))
	case in.Keyless != nil:
		c.keyless(a, in.Keyless, path.Child("keyless"))
	case in.Certificate.Cert == nil && in.Certificate.CertChain == nil:
		c.Invalid(path.Child("certificate"), "cert or certChain is required")
	default:
		c.text(a, in.Certificate.Cert, path.Child("certificate", "cert"), setCertificate)
		c.text(a, in.Certificate.CertChain, path.Child("certificate", "certChain"), setChain)
	}
	a.written.Annotations = in.Annotations
	c.text(a, in.TrustedRoot, path.Child("trustedRoot"), setTrustedRoot)

	trust := &a.written.Trust
	if log := in.CTLog; log != nil {
		trust.IgnoreLog, trust.LogURL, trust.LogKey = log.InsecureIgnoreTlog, log.URL, log.RekorPubKey
		trust.IgnoreSCT, trust.CertificateLogKey, trust.TimestampChain = log.InsecureIgnoreSCT, log.CTLogPubKey, log.TSACertChain
	}
	if tuf := in.TUF; tuf != nil {
		at := path.Child("tuf", "root")
		if tuf.Root.Path != "" {
			c.Add(field.Forbidden(at.Child("path"), "files and URLs are not read: give the root as data").WithOrigin(build.OriginUnsupported))
		}
		root, err := base64.StdEncoding.DecodeString(tuf.Root.Data)
		if err != nil {
			c.Invalid(at.Child("data"), "must be base64: %v", err)
		}
		trust.TUFMirror, trust.TUFRoot = tuf.Mirror, string(root)
	}
	if source := in.Source; source != nil {
		a.written.Repository, a.written.TagPrefix = source.Repository, source.TagPrefix
		var secrets []model.SecretName
		for i, secret := range source.PullSecrets {
			if secret.Name == "" || strings.Contains(secret.Name, "/") {
				c.Invalid(path.Child("source", "PullSecrets").Index(i), "must have the name of a Secret, without a namespace")
			}
			secrets = append(secrets, model.SecretName{Namespace: c.namespace, Name: secret.Name})
		}
		a.access.Secrets = slices.Concat(secrets, a.access.Secrets)
	}
}

func (c compiler) key(a *attestor, in *policiesv1.CosignKey, path *field.Path) {
	build.OneOf(c.Builder, path.Child("hashAlgorithm"), in.HashAlgorithm, "sha224", "sha256", "sha384", "sha512")
	a.written.Trust.HashAlgorithm = in.HashAlgorithm
	switch {
	case build.Count(in.Data != "", in.Expression != "", in.KMS != "") != 1:
		c.Invalid(path, "exactly one of data, expression and kms is required")
		return
	case in.Expression != "":
		c.compute(a, in.Expression, path.Child("expression"), setKey)
		return
	}
	text, at := cmp.Or(in.Data, in.KMS), path.Child("data")
	if in.KMS != "" {
		at = path.Child("kms")
	}
	// setKey reports any fault of the text.
	switch _, secret, _ := verify.ParseKeys(text); {
	case secret.Name == "":
		if err := setKey(&a.written, text); err != nil {
			verify.RefuseKey(c.Builder, at, err)
		}
	case c.namespace != "" && secret.Namespace != c.namespace:
		c.Add(field.Forbidden(at, "a policy in namespace "+c.namespace+" can use only the Secrets of that namespace"))
	default:
		a.written.KeySecret = secret
		c.Lookup(verify.KeyLookup)
	}
}

func (c compiler) keyless(a *attestor, in *policiesv1.Keyless, path *field.Path) {
	a.written.Trust.Keyless, a.written.Trust.Roots = true, in.Roots
	a.written.Extensions = c.extensions(in.AdditionalExtensions, path)
	if len(in.Identities) == 0 && in.Roots == "" {
		c.Add(field.Required(path.Child("identities"), "without one, anybody's signature would count"))
	}
	for i, id := range in.Identities {
		at := path.Child("identities").Index(i)
		a.written.Identities = append(a.written.Identities, verify.Identity{
			Subject:       id.Subject,
			Issuer:        id.Issuer,
			SubjectRegExp: c.regExp(id.SubjectRegExp, at.Child("subjectRegExp")),
			IssuerRegExp:  c.regExp(id.IssuerRegExp, at.Child("issuerRegExp")),
			Extensions:    c.extensions(id.AdditionalExtensions, at),
		})
		switch {
		case id.Subject+id.SubjectRegExp+id.SubjectExpression+id.Issuer+id.IssuerRegExp == "":
			c.Invalid(at, "a subject or an issuer is required")
		case id.Subject != "" && id.SubjectExpression != "":
			c.Invalid(at, "subject and subjectExpression exclude each other")
		case id.SubjectExpression != "":
			c.compute(a, id.SubjectExpression, at.Child("subjectExpression"), func(a *verify.Attestor, text string) error {
				a.Identities[i].Subject = text
				return nil
			})
		}
	}
}

func (c compiler) extensions(written map[string]string, parent *field.Path) []verify.Extension {
	extensions, err := verify.ParseExtensions(written)
	if err != nil {
		c.Invalid(parent.Child("additionalExtensions"), "%v", err)
	}
	return extensions
}

func (c compiler) regExp(text string, path *field.Path) *regexp.Regexp {
	if text == "" {
		return nil
	}
	expression, err := regexp.Compile(text)
	if err != nil {
		c.Invalid(path, "%v", err)
	}
	return expression
}

// text compiles a field that is a value or an expression, unless it is absent.
func (c compiler) text(a *attestor, in *policiesv1.StringOrExpression, path *field.Path, set setter) {
	switch {
	case in == nil:
	case build.Count(in.Value != "", in.Expression != "") != 1:
		c.Invalid(path, "exactly one of value and expression is required")
	case in.Expression != "":
		c.compute(a, in.Expression, path.Child("expression"), set)
	default:
		if err := set(&a.written, in.Value); err != nil {
			c.Invalid(path.Child("value"), "%v", err)
		}
	}
}

func (c compiler) compute(a *attestor, expression string, path *field.Path, set setter) {
	a.computed = append(a.computed, computedField{path.String(), c.Expr(expression, path), set})
}

// setKey takes no reference to a Secret, since nobody has checked that the policy's author
// may read one that an expression names.
func setKey(a *verify.Attestor, text string) error {
	keys, _, err := verify.ParseKeys(text)
	if err != nil {
		return err
	}
	if len(keys) != 1 {
		return errors.New("must be exactly one key in PEM")
	}
	a.Trust.PublicKey = keys[0]
	return nil
}

func setCertificate(a *verify.Attestor, text string) (err error) {
	a.Trust.Certificate, err = certificates(text)
	return err
}

func setChain(a *verify.Attestor, text string) (err error) {
	a.Trust.CertificateChain, err = certificates(text)
	return err
}

func setTimestampChain(a *verify.Attestor, text string) (err error) {
	a.Trust.TimestampChain, err = certificates(text)
	return err
}

// certificates returns the PEM of a text that is PEM, or PEM in base64.
func certificates(text string) (string, error) {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(decoded)
	}
	if !strings.Contains(text, "-----BEGIN CERTIFICATE-----") {
		return "", errors.New("must hold certificates in PEM")
	}
	return text, nil
}

// maxTrustedRoot is far above the size of Sigstore's own, which is some kilobytes.
const maxTrustedRoot = 1 << 20

func setTrustedRoot(a *verify.Attestor, text string) error {
	if len(text) > maxTrustedRoot {
		return errors.New("a trusted root may have at most 1 MiB")
	}
	a.Trust.TrustedRoot = text
	return nil
}
