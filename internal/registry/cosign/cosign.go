// Package cosign verifies the signatures and attestations that cosign stores in a registry.
//
// Each format is read into a candidate, and every candidate goes through the same checks,
// so that a field of an attestor means the same in all formats. The cryptography is Sigstore's.
package cosign

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/registry/cosign/trustroot"
	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
)

// An error ends up in a denial, so it gives few reasons. A library's may quote what it could not parse.
const (
	maxReasons      = 3
	maxReasonLength = 500
)

// Options configure a [Verifier].
type Options struct {
	// HTTP makes every call to a transparency log or a TUF repository.
	HTTP *http.Client
	// TUFMirror and TUFRoot are the address and the first root.json of the installation's
	// TUF repository. They default to those of the public Sigstore.
	TUFMirror, TUFRoot string
}

// Verifier checks signatures. It is safe for concurrent use, and remembers only trusted roots.
type Verifier struct {
	http  *http.Client
	roots *trustroot.Store
}

// New returns a Verifier. It contacts nothing until an attestor needs a trusted root or a log.
func New(options Options) *Verifier {
	installation := trustroot.Source{Mirror: options.TUFMirror, Root: options.TUFRoot}
	return &Verifier{http: options.HTTP, roots: trustroot.NewStore(options.HTTP, installation)}
}

// Run refreshes the trusted roots that are in use, until the context ends.
func (v *Verifier) Run(ctx context.Context) {
	v.roots.Run(ctx)
}

// Signatures returns every signature, or every attestation of the query's type, that the
// attestor made about the digest. If there is none, the error says why.
func (v *Verifier) Signatures(ctx context.Context, repo *fetch.Repository, query engine.SignatureQuery) ([]engine.Signature, error) {
	checker, err := v.newChecker(ctx, query.Attestor)
	if err != nil {
		return nil, err
	}
	search := newSearch(ctx, repo, query, checker)

	var verified []engine.Signature
	var problems []error
	var unchecked error
	for _, format := range query.Formats {
		for _, outcome := range search.format(ctx, format) {
			if outcome.err != nil {
				problems = append(problems, outcome.err)
			} else {
				verified = append(verified, outcome.signature)
			}
			if outcome.unchecked {
				unchecked = outcome.err
			}
		}
	}

	// One good signature is enough. Conditions must hold for all attestations, though,
	// so one that could not be reached or checked might be the one that fails them.
	unreachable := slices.IndexFunc(problems, isUnreachable)
	if unreachable >= 0 && (len(verified) == 0 || query.PredicateType != "") {
		return nil, problems[unreachable]
	}
	if unchecked != nil {
		return nil, fmt.Errorf("an attestation of the type %s could not be checked: %w", query.PredicateType, unchecked)
	}
	if len(verified) == 0 {
		return nil, noMatch(query, problems)
	}
	return verified, nil
}

// VerifyBlob checks one detached signature, and returns who made it.
func (v *Verifier) VerifyBlob(ctx context.Context, attestor engine.Attestor, blob []byte, signature engine.BlobSignature) (_ engine.Signer, err error) {
	defer recoverTo(&err)
	checker, err := v.newChecker(ctx, attestor)
	if err != nil {
		return engine.Signer{}, err
	}
	signer, _, err := checker.check(ctx, &candidate{
		payload:      blob,
		signatures:   [][]byte{signature.Signature},
		certificates: signature.Certificate,
		receipt:      signature.Receipt,
	})
	return signer, err
}

// noMatch words the failure of a query as Kyverno does, and adds the reasons.
func noMatch(query engine.SignatureQuery, problems []error) error {
	var reasons []string
	otherTypes := false
	for _, problem := range problems {
		if errors.Is(problem, errOtherType) {
			otherTypes = true
		} else if reason := fmt.Sprintf("%.*s", maxReasonLength, problem); len(reasons) < maxReasons && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if otherTypes && len(reasons) == 0 {
		if query.PredicateType != "" {
			return fmt.Errorf("attestions not found for predicate type %s", query.PredicateType) //nolint:misspell // Kyverno's spelling.
		}
		reasons = append(reasons, "the image has attestations, but no signature")
	}

	why := strings.Join(reasons, ", and ")
	switch {
	case query.PredicateType != "" && why == "":
		return errors.New("no matching attestations: no attestations found")
	case query.PredicateType != "":
		return errors.New("no matching attestations: " + why)
	case onlyBundles(query) && why == "":
		return errors.New("sigstore bundle verification failed: no matching signatures found")
	case onlyBundles(query):
		return errors.New("sigstore bundle verification failed: no matching signatures found: " + why)
	case why == "":
		return errors.New("no signatures found")
	default:
		return errors.New("no matching signatures: " + why)
	}
}

func isUnreachable(err error) bool {
	return errors.Is(err, engine.ErrUnreachable)
}

// recoverTo turns a panic into an error. It is deferred wherever libraries parse what anyone can push.
func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed signature: %v", cause)
	}
}

// hashes are the values of an attestor's HashAlgorithm, and the names that Rekor uses.
var hashes = map[string]crypto.Hash{
	"sha224": crypto.SHA224,
	"sha256": crypto.SHA256,
	"sha384": crypto.SHA384,
	"sha512": crypto.SHA512,
}
