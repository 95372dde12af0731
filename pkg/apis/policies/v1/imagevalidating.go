package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// ImageValidatingPolicySpec says who must have signed the images of objects.
type ImageValidatingPolicySpec struct {
	CommonSpec `json:",inline"`

	// FailurePolicy says what becomes of a request that cannot be judged. The default is Fail.
	// +kubebuilder:validation:Enum=Ignore;Fail
	FailurePolicy admissionregistrationv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// Evaluation says when the policy is evaluated, and on what.
	Evaluation Evaluation `json:"evaluation,omitzero,omitempty"`
	// Autogen says what is derived from the policy.
	Autogen ImageValidatingAutogen `json:"autogen,omitzero,omitempty"`
	// ValidationActions say what a violation causes. The default is Deny.
	// +kubebuilder:validation:items:Enum=Deny;Audit;Warn
	ValidationActions []admissionregistrationv1.ValidationAction `json:"validationActions,omitempty"`
	// Validations are evaluated in order, up to the first that does not hold.
	Validations []admissionregistrationv1.Validation `json:"validations,omitempty"`
	// MatchImageReferences select the images that are judged. Any one may match, and none means all.
	MatchImageReferences []MatchImageReference `json:"matchImageReferences,omitempty"`
	// Images are lists of images, beside the containers of Pods and their controllers.
	Images []ImageList `json:"images,omitempty"`
	// Attestors are those whose signatures the validations can ask for.
	Attestors []Attestor `json:"attestors"`
	// Attestations are the types of statement that the validations can ask for.
	Attestations []Attestation `json:"attestations,omitempty"`
	// ValidationConfigurations say what holds for every matching image, whatever the validations do.
	ValidationConfigurations ValidationConfigurations `json:"validationConfigurations,omitzero,omitempty"`
	// Credentials say how to log in to registries.
	Credentials *kyvernov1.ImageRegistryCredentials `json:"credentials,omitempty"`
}

// ImageValidatingAutogen says what is derived from an ImageValidatingPolicy.
type ImageValidatingAutogen struct {
	// PodControllers are those whose Pod templates are judged too.
	PodControllers PodControllers `json:"podControllers,omitzero,omitempty"`
}

// MatchImageReference selects images by exactly one of its fields.
type MatchImageReference struct {
	// Glob may hold *, ?, [a-z] and {a,b}.
	Glob string `json:"glob,omitempty"`
	// Expression is a condition on the string ref.
	Expression string `json:"expression,omitempty"`
}

// ImageList is a list that expressions read as images.<name>.
type ImageList struct {
	// Name may be that of a built-in list, which this one then replaces.
	Name string `json:"name"`
	// Expression gives a list of strings.
	Expression string `json:"expression"`
}

// ValidationConfigurations say what holds for every matching image. All are on by default.
type ValidationConfigurations struct {
	// MutateDigest pins the tags of containers to their digests.
	MutateDigest *bool `json:"mutateDigest,omitempty"`
	// VerifyDigest refuses an image that has no digest.
	VerifyDigest *bool `json:"verifyDigest,omitempty"`
	// Required refuses an image for which no validation has found a signature or an attestation.
	Required *bool `json:"required,omitempty"`
}

// Attestation is a type of statement, with exactly one of intoto and referrer.
type Attestation struct {
	// Name is how expressions refer to it, as attestations.<name>.
	Name string `json:"name"`
	// InToto is a statement that cosign has signed.
	InToto *AttestationType `json:"intoto,omitempty"`
	// Referrer is an artifact that Notary has signed.
	Referrer *AttestationType `json:"referrer,omitempty"`
}

// AttestationType names a kind of statement or artifact.
type AttestationType struct {
	// Type is that of the predicate, or of the artifact.
	Type string `json:"type"`
}

// Attestor is whom to trust, with exactly one of cosign and notary.
type Attestor struct {
	// Name is how expressions refer to it, as attestors.<name>.
	Name string `json:"name"`
	// Cosign checks signatures in the formats of Sigstore.
	Cosign *Cosign `json:"cosign,omitempty"`
	// Notary checks signatures of the Notary Project.
	Notary *Notary `json:"notary,omitempty"`
}

// StringOrExpression is a text, given by exactly one of its fields.
type StringOrExpression struct {
	// Value is the text.
	Value string `json:"value,omitempty"`
	// Expression computes it.
	Expression string `json:"expression,omitempty"`
}

// Notary is a trust store.
type Notary struct {
	// Certs are the trusted certificates, in PEM.
	Certs *StringOrExpression `json:"certs,omitempty"`
	// TSACerts are those of the trusted timestamp authorities.
	TSACerts *StringOrExpression `json:"tsaCerts,omitempty"`
}

// Cosign is a signer, with exactly one of key, keyless and certificate.
type Cosign struct {
	// Key is a public key.
	Key *CosignKey `json:"key,omitempty"`
	// Keyless is an identity in a short-lived certificate.
	Keyless *Keyless `json:"keyless,omitempty"`
	// Certificate is a certificate, a chain, or both.
	Certificate *CosignCertificate `json:"certificate,omitempty"`
	// Source says where the signatures are, if not beside the image.
	Source *SignatureSource `json:"source,omitempty"`
	// CTLog says how transparency logs and timestamps are checked.
	CTLog *CTLog `json:"ctlog,omitempty"`
	// TUF is the repository that serves the trusted root.
	TUF *TUF `json:"tuf,omitempty"`
	// TrustedRoot is Sigstore's trusted root, in JSON. It takes the place of tuf.
	TrustedRoot *StringOrExpression `json:"trustedRoot,omitempty"`
	// Annotations must all have been signed with the image.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// CosignKey is a public key, given by exactly one of data, expression and kms.
type CosignKey struct {
	// Data is the key, in PEM.
	Data string `json:"data,omitempty"`
	// Expression computes it.
	Expression string `json:"expression,omitempty"`
	// KMS is k8s://<namespace>/<name>, for a Secret's cosign.pub. Key management services are not supported.
	KMS string `json:"kms,omitempty"`
	// HashAlgorithm is sha224, sha256, sha384 or sha512. The default is sha256.
	HashAlgorithm string `json:"hashAlgorithm,omitempty"`
}

// CosignCertificate is a certificate, a chain, or both, in PEM.
type CosignCertificate struct {
	// Cert holds the signer's key.
	Cert *StringOrExpression `json:"cert,omitempty"`
	// CertChain is what the signer's certificate must lead to. Its root comes last.
	CertChain *StringOrExpression `json:"certChain,omitempty"`
}

// Keyless describes the certificates that count.
type Keyless struct {
	// Identities are the signers. Any one may match.
	Identities []Identity `json:"identities"`
	// Roots are the certificate authorities, in PEM. The default is those of the trusted root.
	Roots string `json:"roots,omitempty"`
	// AdditionalExtensions are globs for Fulcio's extensions, which hold for every identity.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// Identity is a signer. Its certificate must have the issuer, the extensions, and a name
// that is the subject or matches subjectRegExp.
type Identity struct {
	// Issuer is the exact OIDC issuer.
	Issuer string `json:"issuer,omitempty"`
	// IssuerRegExp is an unanchored regular expression for it.
	IssuerRegExp string `json:"issuerRegExp,omitempty"`
	// Subject is exactly one of the certificate's alternative names.
	Subject string `json:"subject,omitempty"`
	// SubjectRegExp is an unanchored regular expression for that name.
	SubjectRegExp string `json:"subjectRegExp,omitempty"`
	// SubjectExpression computes the subject.
	SubjectExpression string `json:"subjectExpression,omitempty"`
	// AdditionalExtensions are globs for Fulcio's extensions.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// SignatureSource says where cosign's signatures are.
type SignatureSource struct {
	// Repository holds them in place of the image's own.
	Repository string `json:"repository,omitempty"`
	// TagPrefix comes before the names of their tags.
	TagPrefix string `json:"tagPrefix,omitempty"`
	// PullSecrets log in to their registry. The key is spelt as in Kyverno.
	PullSecrets []corev1.LocalObjectReference `json:"PullSecrets,omitempty"`
}

// CTLog says how transparency logs and timestamps are checked.
type CTLog struct {
	// URL is the transparency log that is searched for a signature without a receipt.
	URL string `json:"url,omitempty"`
	// RekorPubKey is that log's key, in place of those of the trusted root.
	RekorPubKey string `json:"rekorPubKey,omitempty"`
	// CTLogPubKey is the certificate log's key, in place of those of the trusted root.
	CTLogPubKey string `json:"ctLogPubKey,omitempty"`
	// TSACertChain is what a signature's timestamp must lead to.
	TSACertChain string `json:"tsaCertChain,omitempty"`
	// InsecureIgnoreTlog waives the entry in a transparency log.
	InsecureIgnoreTlog bool `json:"insecureIgnoreTlog,omitempty"`
	// InsecureIgnoreSCT waives the certificate log's timestamp.
	InsecureIgnoreSCT bool `json:"insecureIgnoreSCT,omitempty"`
}

// TUF is a repository that serves a trusted root.
type TUF struct {
	// Mirror is its URL.
	Mirror string `json:"mirror,omitempty"`
	// Root is its first root.json.
	Root TUFRoot `json:"root,omitzero,omitempty"`
}

// TUFRoot is the first root.json of a repository.
type TUFRoot struct {
	// Path names a file or a URL. It is not supported: give data.
	Path string `json:"path,omitempty"`
	// Data is its content, in base64.
	Data string `json:"data,omitempty"`
}
