package model

import (
	"context"
	"errors"
	"time"
)

// Images is all that rules can ask of image registries. The engine calls it from
// many goroutines, and never changes what it returns.
//
// It says who signed what. Whether that satisfies a policy (identities, annotations,
// conditions and counts) is for the engine to decide, on every request.
type Images interface {
	// Resolve returns the digest of what a reference names now. It hashes the
	// manifest that the registry serves. A reference that has a digest needs no call.
	Resolve(ctx context.Context, access RegistryAccess, reference string) (digest string, err error)
	// Describe returns the manifest and the configuration of an image.
	Describe(ctx context.Context, access RegistryAccess, reference string) (*ImageDescription, error)
	// Signatures returns those signatures or attestations of an image that verify
	// for an attestor. If there is none, the error says why.
	Signatures(ctx context.Context, query SignatureQuery) (Signatures, error)
	// VerifyBlob checks one signature over some bytes, and returns who made it.
	VerifyBlob(ctx context.Context, attestor Attestor, blob []byte, signature BlobSignature) (Signer, error)
}

// ErrUnreachable is wrapped by an error of [Images] that says nothing about the image:
// a registry, a log or a source of trust did not answer, or answered with a server
// error. A policy's failurePolicy decides then. Any other error, such as a missing
// image, a refused login or bad content, is a failure of the image.
var ErrUnreachable = errors.New("unreachable")

// RegistryAccess says how to log in to registries.
type RegistryAccess struct {
	// Secrets are pull Secrets, in the order in which they are tried. One without a
	// namespace is in Sluice's own, and one that does not exist is passed over.
	Secrets []SecretName
	// Providers are the logins to try after them: default, google, amazon, azure and github.
	Providers []string
	// AllowInsecure falls back on plain HTTP, where that is permitted.
	AllowInsecure bool
	// Tenant says that a namespaced policy is asking. Only Secrets are used then,
	// and none of the credentials that Sluice itself has been given.
	Tenant bool
}

// SecretName names a Secret.
type SecretName struct {
	Namespace, Name string
}

// ImageDescription is what a registry says of an image. Nothing in it is verified.
type ImageDescription struct {
	// Registry, Repository and Tag are the parts of the reference. Tag is empty if it had only a digest.
	Registry, Repository, Tag string
	// Digest is that of the index, if there is one, and else of the manifest.
	Digest string
	// Index, Manifest and Config are JSON, as served. If there is an index, the other
	// two are those of linux/amd64.
	Index, Manifest, Config []byte
}

// SignatureFormat is a way to store signatures in a registry.
type SignatureFormat uint8

// The formats.
const (
	// CosignTags are the layers of the tags that end in .sig and .att.
	CosignTags SignatureFormat = iota + 1
	// CosignReferrers are the same layers of a signature, in an OCI 1.1 referrer.
	CosignReferrers
	// SigstoreBundles are referrers that hold a bundle.
	SigstoreBundles
	// Notary signatures are referrers, and so are the artifacts that count as its attestations.
	Notary
)

// SignatureQuery asks what one attestor has signed about one image.
type SignatureQuery struct {
	// Repository is the image's, with its registry. Digest is the only content that counts.
	Repository, Digest string
	Access             RegistryAccess
	// Formats are all searched. Bad content in one does not hide a good signature in another.
	Formats []SignatureFormat
	// SignatureRepository, if set, is where cosign's signatures are in place of
	// Repository. TagPrefix comes before the names of its tags.
	SignatureRepository, TagPrefix string
	Attestor                       Attestor
	// PredicateType, if set, asks for the attestations of that type in place of
	// signatures. For Notary it is the type of an artifact.
	PredicateType string
	// Fresh asks the registry even if an answer is cached, and replaces that answer.
	Fresh bool
	// CachedOnly asks no registry, and is an error unless an answer is cached. Where any
	// of several attestors will do, it finds the one that signed without a call for the others.
	CachedOnly bool
}

// Attestor is whom to trust. One of PublicKey, Keyless, and Certificate or
// CertificateChain is set. Keys and certificates are PEM.
type Attestor struct {
	// PublicKey is exactly one key.
	PublicKey string
	// Certificate alone stands for its key. With CertificateChain, whose root comes last,
	// it must lead to that root. CertificateChain alone holds roots for the certificate
	// that a signature carries. For Notary, the two together are the trust store.
	Certificate, CertificateChain string
	// Keyless accepts any certificate that leads to Roots or, without them, to a
	// certificate authority of the trusted root.
	Keyless bool
	Roots   string
	// HashAlgorithm is sha224, sha256, sha384 or sha512. Empty means sha256.
	HashAlgorithm string

	// IgnoreLog waives the entry in a transparency log.
	IgnoreLog bool
	// LogKey, if set, replaces the log keys of the trusted root. The log at LogURL, if
	// that is set, is searched for a signature that carries no receipt.
	LogKey, LogURL string
	// IgnoreSCT waives the certificate log's timestamp in a certificate that is checked against a chain.
	IgnoreSCT bool
	// CertificateLogKey, if set, replaces the certificate log keys of the trusted root.
	CertificateLogKey string
	// TimestampChain, if set, is what a signature's RFC 3161 timestamp must lead to.
	TimestampChain string

	// TrustedRoot is Sigstore's trusted root, in JSON. Without it, the root comes from
	// the TUF repository at TUFMirror, whose first root.json is TUFRoot. Without those,
	// it is the installation's. It is fetched only if the other fields leave a need for it.
	TrustedRoot        string
	TUFMirror, TUFRoot string
}

// Signatures is the answer to a [SignatureQuery].
type Signatures struct {
	// Verified is not empty, and its order is the registry's.
	Verified []Signature
	// Cached says that the registry was not asked, and may have more by now.
	Cached bool
}

// Signature is a signature or an attestation that has been verified, and that is about the digest.
type Signature struct {
	Signer Signer
	// Annotations are those that were signed.
	Annotations map[string]string
	// Statement is set for an attestation. It is an in-toto statement or, for Notary,
	// the artifact. Both are JSON.
	Statement []byte
	// Expires is when it may stop verifying, because its certificate is judged at the present
	// time or it states an end of its own. It is zero if time makes no difference.
	Expires time.Time
}

// Signer is what a signature's certificate says. It is zero for a plain key.
type Signer struct {
	// Subjects are the certificate's alternative names.
	Subjects []string
	Issuer   string
	// Extensions holds Fulcio's extensions 1.3.6.1.4.1.57264.1.1 to .6, by those numbers.
	Extensions map[string]string
}

// BlobSignature is a detached signature, as cosign makes it.
type BlobSignature struct {
	// Signature is not encoded.
	Signature []byte
	// Certificate is PEM, and Receipt is the JSON of a transparency log's. Both may be empty.
	Certificate, Receipt []byte
}
