// Package notary verifies the Notary Project's signatures of images, and of the
// artifacts that are attached to them.
package notary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine/model"
)

const (
	signatureType = "application/vnd.cncf.notary.signature"
	// maxSignatures bounds the signatures that one query tries. An image has at most 50
	// referrers, but each of its artifacts may have as many again.
	maxSignatures = 100
	// maxEnvelopeBytes bounds a signature, and with it the certificate chain that has to
	// be checked. A real one has a few kilobytes.
	maxEnvelopeBytes = 256 << 10
)

var (
	errNoSignatures      = errors.New("no signatures found")
	errTooManySignatures = fmt.Errorf("there are more signatures than the limit of %d", maxSignatures)
)

// Verifier checks signatures at Notary's level "strict". It is safe for concurrent use.
type Verifier struct {
	http *http.Client
}

// New returns a verifier that asks through client whether a certificate is revoked.
// The client must have a Transport.
func New(client *http.Client) *Verifier {
	return &Verifier{http: client}
}

// Signatures returns the first good signature of an image. If the query has a predicate
// type, it returns every artifact of that type that has a good signature of its own.
func (v *Verifier) Signatures(ctx context.Context, repository *fetch.Repository, query model.SignatureQuery) ([]model.Signature, error) {
	trust, err := newTrust(query.Attestor, v.http)
	if err != nil {
		return nil, err
	}
	s := search{repository: repository, trust: trust}
	var verified []model.Signature
	if query.PredicateType == "" {
		verified, err = s.image(ctx, query.Digest)
	} else {
		verified, err = s.artifacts(ctx, query.Digest, query.PredicateType)
	}
	if err != nil {
		return nil, fmt.Errorf("failed to verify %s@%s: %w", query.Repository, query.Digest, err)
	}
	return verified, nil
}

// search is the state of one query.
type search struct {
	repository *fetch.Repository
	trust      *trust
	tried      int
}

func (s *search) image(ctx context.Context, digest string) ([]model.Signature, error) {
	image, _, err := s.repository.Manifest(ctx, digest)
	if err != nil {
		return nil, err
	}
	signature, err := s.checkSigned(ctx, image)
	if err != nil {
		return nil, err
	}
	return []model.Signature{signature}, nil
}

func (s *search) artifacts(ctx context.Context, digest, artifactType string) ([]model.Signature, error) {
	listed, err := s.repository.Referrers(ctx, digest)
	if err != nil {
		return nil, err
	}
	var verified []model.Signature
	var failure error
	for _, entry := range listed {
		artifact, err := s.referrer(ctx, entry, digest, artifactType)
		var signature model.Signature
		if err == nil {
			signature, err = s.checkSigned(ctx, artifact.descriptor)
		}
		switch {
		case errors.Is(err, errOtherType):
			continue
		case errors.Is(err, model.ErrUnreachable), errors.Is(err, errTooManySignatures):
			// The artifact that could not be judged may be the one that breaks a policy's conditions.
			return nil, err
		case err != nil:
			failure = cmp.Or(failure, fmt.Errorf("artifact %s: %w", entry.Digest, err))
			continue
		}
		content, err := s.repository.Blob(ctx, artifact.layer)
		if err != nil {
			return nil, err
		}
		if !json.Valid(content) {
			return nil, fmt.Errorf("artifact %s is signed, but is not JSON", entry.Digest)
		}
		signature.Statement = content
		verified = append(verified, signature)
	}
	if len(verified) == 0 {
		return nil, cmp.Or(failure, fmt.Errorf("no artifact of type %s found", artifactType))
	}
	return verified, nil
}

// checkSigned returns the first good signature of a manifest. If there is none, it gives
// the first reason, though an outage comes before the others, since it may hide a good one.
func (s *search) checkSigned(ctx context.Context, target v1.Descriptor) (model.Signature, error) {
	listed, err := s.repository.Referrers(ctx, target.Digest.String())
	if err != nil {
		return model.Signature{}, err
	}
	var outage, failure error
	for _, entry := range listed {
		switch signature, err := s.checkSignature(ctx, entry, target); {
		case err == nil, errors.Is(err, errTooManySignatures):
			return signature, err
		case errors.Is(err, errOtherType):
		case errors.Is(err, model.ErrUnreachable):
			outage = cmp.Or(outage, err)
		default:
			failure = cmp.Or(failure, err)
		}
	}
	return model.Signature{}, cmp.Or(outage, failure, errNoSignatures)
}

func (s *search) checkSignature(ctx context.Context, entry, target v1.Descriptor) (model.Signature, error) {
	if !mayHaveType(entry, signatureType) {
		return model.Signature{}, errOtherType
	}
	if s.tried++; s.tried > maxSignatures {
		return model.Signature{}, errTooManySignatures
	}
	signature, err := s.referrer(ctx, entry, target.Digest.String(), signatureType)
	if err != nil {
		return model.Signature{}, err
	}
	envelope, err := s.repository.Blob(ctx, signature.layer)
	if err != nil {
		return model.Signature{}, err
	}
	if len(envelope) > maxEnvelopeBytes {
		return model.Signature{}, fmt.Errorf("a signature is larger than the limit of %d KiB", maxEnvelopeBytes>>10)
	}
	return s.trust.verify(ctx, target, string(signature.layer.MediaType), envelope)
}
