package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// ImageVerification checks the signatures and attestations of images.
type ImageVerification struct {
	// FailureAction says whether a violation denies the request.
	// +kubebuilder:validation:Enum=Audit;Enforce
	FailureAction ValidationFailureAction `json:"failureAction,omitempty"`
	// Type is the signature format.
	// +kubebuilder:validation:Enum=Cosign;SigstoreBundle;Notary
	Type string `json:"type,omitempty"`
	// ImageReferences pick the images to check.
	ImageReferences []string `json:"imageReferences,omitempty"`
	// SkipImageReferences pick images to leave out.
	SkipImageReferences []string `json:"skipImageReferences,omitempty"`
	// Attestors must have signed the image.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// Attestations must be attached to the image.
	Attestations []Attestation `json:"attestations,omitempty"`
	// Repository holds the signatures, if the image's own does not.
	Repository string `json:"repository,omitempty"`
	// CosignOCI11 finds signatures as OCI 1.1 referrers.
	CosignOCI11 bool `json:"cosignOCI11,omitempty"`
	// MutateDigest pins the image to its digest.
	// +kubebuilder:default=true
	MutateDigest *bool `json:"mutateDigest,omitempty"`
	// VerifyDigest requires a digest.
	// +kubebuilder:default=true
	VerifyDigest *bool `json:"verifyDigest,omitempty"`
	// Validate tests several attestations together.
	Validate *ValidateImageVerification `json:"validate,omitempty"`
	// Required demands that each picked image was verified.
	// +kubebuilder:default=true
	Required *bool `json:"required,omitempty"`
	// ImageRegistryCredentials say how to log in.
	ImageRegistryCredentials *ImageRegistryCredentials `json:"imageRegistryCredentials,omitempty"`
	// UseCache reuses earlier verifications.
	// +kubebuilder:default=true
	UseCache *bool `json:"useCache,omitempty"`

	// Image is the older form of imageReferences.
	Image string `json:"image,omitempty"`
	// Key is the older form of an attestor's keys.publicKeys.
	Key string `json:"key,omitempty"`
	// Roots is the older form of an attestor's keyless.roots.
	Roots string `json:"roots,omitempty"`
	// Subject is the older form of an attestor's keyless.subject.
	Subject string `json:"subject,omitempty"`
	// Issuer is the older form of an attestor's keyless.issuer.
	Issuer string `json:"issuer,omitempty"`
	// AdditionalExtensions is the older form of an attestor's
	// keyless.additionalExtensions.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
	// Annotations is the older form of an attestor's annotations.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ValidateImageVerification tests several attestations together.
type ValidateImageVerification struct {
	// Message explains a violation.
	Message string `json:"message,omitempty"`
	// Deny fails the rule when its conditions hold.
	Deny *Deny `json:"deny,omitempty"`
}

// Attestation is a signed statement about an image.
type Attestation struct {
	// Name is the variable that holds the statement.
	Name string `json:"name,omitempty"`
	// Type is the statement's type.
	Type string `json:"type,omitempty"`
	// PredicateType is the older form of type.
	PredicateType string `json:"predicateType,omitempty"`
	// Attestors must have signed the statement.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// Conditions are a list of {any, all} blocks that the statement must meet.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *apiextensionsv1.JSON `json:"conditions,omitempty"`
}

// AttestorSet is a group of signers.
type AttestorSet struct {
	// Count is how many entries must have signed. The default is all.
	// +kubebuilder:validation:Minimum=1
	Count *int32 `json:"count,omitempty"`
	// Entries are the signers.
	Entries []Attestor `json:"entries,omitempty"`
}

// Attestor is one signer, or a nested set.
type Attestor struct {
	// Keys identify the signer by public key.
	Keys *StaticKeyAttestor `json:"keys,omitempty"`
	// Certificates identify the signer by certificate.
	Certificates *CertificateAttestor `json:"certificates,omitempty"`
	// Keyless identifies the signer by OIDC identity.
	Keyless *KeylessAttestor `json:"keyless,omitempty"`
	// Attestor is a nested set of signers.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Attestor *apiextensionsv1.JSON `json:"attestor,omitempty"`
	// Annotations must be in the signature.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Repository holds this signer's signatures.
	Repository string `json:"repository,omitempty"`
	// SignatureAlgorithm is the signature's hash function.
	// +kubebuilder:default=sha256
	SignatureAlgorithm string `json:"signatureAlgorithm,omitempty"`
}

// StaticKeyAttestor identifies a signer by public key.
type StaticKeyAttestor struct {
	TransparencyLogs `json:",inline"`

	// PublicKeys are PEM keys.
	PublicKeys string `json:"publicKeys,omitempty"`
	// SignatureAlgorithm is the older form of the attestor's.
	// +kubebuilder:default=sha256
	SignatureAlgorithm string `json:"signatureAlgorithm,omitempty"`
	// KMS is the URI of a key in a key management service.
	KMS string `json:"kms,omitempty"`
	// Secret holds the key.
	Secret *SecretReference `json:"secret,omitempty"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// Name is the Secret's name.
	Name string `json:"name"`
	// Namespace is the Secret's namespace.
	Namespace string `json:"namespace"`
}

// CertificateAttestor identifies a signer by certificate.
type CertificateAttestor struct {
	TransparencyLogs `json:",inline"`

	// Certificate is the signer's, in PEM.
	Certificate string `json:"cert,omitempty"`
	// CertificateChain vouches for the signer, in PEM.
	CertificateChain string `json:"certChain,omitempty"`
}

// KeylessAttestor identifies a signer by OIDC identity.
type KeylessAttestor struct {
	TransparencyLogs `json:",inline"`

	// Issuer is the identity's issuer.
	Issuer string `json:"issuer,omitempty"`
	// IssuerRegExp matches the issuer.
	IssuerRegExp string `json:"issuerRegExp,omitempty"`
	// Subject is the identity.
	Subject string `json:"subject,omitempty"`
	// SubjectRegExp matches the identity.
	SubjectRegExp string `json:"subjectRegExp,omitempty"`
	// Roots are the trusted PEM certificates.
	Roots string `json:"roots,omitempty"`
	// AdditionalExtensions must be in the signer's certificate.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// TransparencyLogs are the public logs that vouch for a signature.
type TransparencyLogs struct {
	// Rekor is the log of signatures.
	Rekor *Rekor `json:"rekor,omitempty"`
	// CTLog is the log of certificates.
	CTLog *CTLog `json:"ctlog,omitempty"`
}

// Rekor is a log of signatures.
type Rekor struct {
	// URL is the log's address.
	URL string `json:"url,omitempty"`
	// PubKey is the log's PEM key.
	PubKey string `json:"pubkey,omitempty"`
	// IgnoreTlog leaves the log unchecked.
	IgnoreTlog bool `json:"ignoreTlog,omitempty"`
}

// CTLog is a log of certificates.
type CTLog struct {
	// IgnoreSCT leaves the certificate's timestamp unchecked.
	IgnoreSCT bool `json:"ignoreSCT,omitempty"`
	// PubKey is the log's PEM key.
	PubKey string `json:"pubkey,omitempty"`
	// TSACertChain vouches for the timestamp authority, in PEM.
	TSACertChain string `json:"tsaCertChain,omitempty"`
}

// ImageExtractor says where a kind keeps its images.
type ImageExtractor struct {
	// Path leads to the images, with * for each element of a list.
	Path string `json:"path"`
	// Value is the field under path that holds the image.
	Value string `json:"value,omitempty"`
	// Name is the group under which the images are listed.
	Name string `json:"name,omitempty"`
	// Key is the field under path that tells the images apart.
	Key string `json:"key,omitempty"`
	// JMESPath transforms each image.
	JMESPath string `json:"jmesPath,omitempty"`
}

// Manifests checks the signature of an object.
type Manifests struct {
	// Attestors must have signed the object.
	Attestors []AttestorSet `json:"attestors,omitempty"`
	// AnnotationDomain prefixes the annotations that hold the signature.
	AnnotationDomain string `json:"annotationDomain,omitempty"`
	// IgnoreFields may differ from what was signed.
	IgnoreFields []ObjectFieldBinding `json:"ignoreFields,omitempty"`
	// DryRun compares with what the API server would store.
	DryRun *DryRunOption `json:"dryRun,omitempty"`
	// Repository holds the signed bundle.
	Repository string `json:"repository,omitempty"`
}

// ObjectFieldBinding names fields of some objects.
type ObjectFieldBinding struct {
	// Objects pick the objects.
	Objects []ObjectReference `json:"objects,omitempty"`
	// Fields are paths within them.
	Fields []string `json:"fields,omitempty"`
}

// ObjectReference picks objects.
type ObjectReference struct {
	// Group is their API group.
	Group string `json:"group,omitempty"`
	// Version is their API version.
	Version string `json:"version,omitempty"`
	// Kind is their kind.
	Kind string `json:"kind,omitempty"`
	// Name is their name.
	Name string `json:"name,omitempty"`
	// Namespace is their namespace.
	Namespace string `json:"namespace,omitempty"`
}

// DryRunOption configures the dry run of a signed object.
type DryRunOption struct {
	// Enable turns the dry run on.
	Enable bool `json:"enable,omitempty"`
	// Namespace is where it takes place.
	Namespace string `json:"namespace,omitempty"`
}
