package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sluice.dev/sluice/pkg/engine"
)

// errNotCached answers a query that may not ask the registry.
var errNotCached = errors.New("no answer is cached")

// Signatures implements [engine.Images].
func (c *Client) Signatures(ctx context.Context, query engine.SignatureQuery) (engine.Signatures, error) {
	formats := make([]byte, len(query.Formats))
	for i, format := range query.Formats {
		formats[i] = byte(format)
	}
	q := question{
		kind:                askSignatures,
		repository:          query.Repository,
		tagOrDigest:         query.Digest,
		access:              accessKey(query.Access),
		formats:             string(formats),
		signatureRepository: query.SignatureRepository,
		tagPrefix:           query.TagPrefix,
		predicateType:       query.PredicateType,
		attestor:            query.Attestor,
	}
	if cached := c.cache.get(q); cached != nil && !query.Fresh {
		return engine.Signatures{Verified: cached.signatures, Cached: true}, nil
	}
	if query.CachedOnly {
		return engine.Signatures{}, errNotCached
	}
	if _, err := v1.NewHash(query.Digest); err != nil {
		return engine.Signatures{}, fmt.Errorf("%.200q is not a digest", query.Digest)
	}
	found, err := c.ask(ctx, q, query.Access, func(ctx context.Context, open opener) (*answer, error) {
		return c.verify(ctx, open, query)
	})
	if err != nil {
		return engine.Signatures{}, err
	}
	return engine.Signatures{Verified: found.signatures}, nil
}

// verify gives each verifier the formats that are its own.
func (c *Client) verify(ctx context.Context, open opener, query engine.SignatureQuery) (*answer, error) {
	byCosign, cosignErr := c.verifyCosign(ctx, open, query)
	byNotary, notaryErr := c.verifyNotary(ctx, open, query)
	verified := slices.Concat(byCosign, byNotary)
	err := errors.Join(cosignErr, notaryErr)
	switch {
	case len(verified) == 0:
		return nil, cmp.Or(err, errors.New("no signatures found"))
	case query.PredicateType != "" && errors.Is(err, engine.ErrUnreachable):
		// Conditions must hold for every attestation, so a part of them is no answer.
		return nil, err
	}
	return &answer{signatures: verified}, nil
}

func (c *Client) verifyCosign(ctx context.Context, open opener, query engine.SignatureQuery) ([]engine.Signature, error) {
	query.Formats = slices.DeleteFunc(slices.Clone(query.Formats), func(f engine.SignatureFormat) bool { return f == engine.Notary })
	if len(query.Formats) == 0 {
		return nil, nil
	}
	repository, err := open(cmp.Or(query.SignatureRepository, query.Repository))
	if err != nil {
		return nil, err
	}
	return c.cosign.Signatures(ctx, repository, query)
}

func (c *Client) verifyNotary(ctx context.Context, open opener, query engine.SignatureQuery) ([]engine.Signature, error) {
	if !slices.Contains(query.Formats, engine.Notary) {
		return nil, nil
	}
	repository, err := open(query.Repository)
	if err != nil {
		return nil, err
	}
	return c.notary.Signatures(ctx, repository, query)
}

// VerifyBlob implements [engine.Images].
func (c *Client) VerifyBlob(ctx context.Context, attestor engine.Attestor, blob []byte, signature engine.BlobSignature) (_ engine.Signer, err error) {
	defer recoverAs(&err)
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	return c.cosign.VerifyBlob(ctx, attestor, blob, signature)
}
