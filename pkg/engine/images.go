package engine

import "sluice.dev/sluice/pkg/engine/model"

// Images is all that rules can ask of image registries. See [model.Images].
type Images = model.Images

// ErrUnreachable marks an error of [Images] that says nothing about the image. See [model.ErrUnreachable].
var ErrUnreachable = model.ErrUnreachable

// RegistryAccess says how to log in to registries. See [model.RegistryAccess].
type RegistryAccess = model.RegistryAccess

// SecretName names a Secret. See [model.SecretName].
type SecretName = model.SecretName

// ImageDescription is what a registry says of an image. See [model.ImageDescription].
type ImageDescription = model.ImageDescription

// SignatureFormat is a way to store signatures in a registry. See [model.SignatureFormat].
type SignatureFormat = model.SignatureFormat

// The formats of signatures.
const (
	CosignTags      = model.CosignTags
	CosignReferrers = model.CosignReferrers
	SigstoreBundles = model.SigstoreBundles
	Notary          = model.Notary
)

// SignatureQuery asks what one attestor has signed about one image. See [model.SignatureQuery].
type SignatureQuery = model.SignatureQuery

// Attestor is whom to trust. See [model.Attestor].
type Attestor = model.Attestor

// Signatures is the answer to a [SignatureQuery]. See [model.Signatures].
type Signatures = model.Signatures

// Signature is a verified signature or attestation. See [model.Signature].
type Signature = model.Signature

// Signer is what a signature's certificate says. See [model.Signer].
type Signer = model.Signer

// BlobSignature is a detached signature. See [model.BlobSignature].
type BlobSignature = model.BlobSignature
