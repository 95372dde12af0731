package cosign

import (
	"bytes"
	"context"
	"crypto"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/transparency-dev/merkle/rfc6962"

	"sluice.dev/sluice/internal/registry/fetch"
)

const (
	// maxLogSearches bounds the calls to a log that one image can cause. Only a
	// signature that is good in all else, and that has no receipt, needs one.
	maxLogSearches = 10
	// maxLogAnswerBytes has room for the entries of one signature, with their proofs.
	maxLogAnswerBytes = 1 << 20
)

var errTooManySearches = fmt.Errorf("more than %d signatures have no receipt from a transparency log", maxLogSearches)

// logQuery is the body of Rekor's request to retrieve entries.
type logQuery struct {
	Entries    []hashedRekord `json:"entries,omitempty"`
	LeafHashes []string       `json:"entryUUIDs,omitempty"`
}

// hashedRekord is the entry for a signature over a payload.
type hashedRekord struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Data struct {
			Hash struct {
				Algorithm string `json:"algorithm"`
				Value     string `json:"value"`
			} `json:"hash"`
		} `json:"data"`
		Signature struct {
			Content   []byte `json:"content"`
			PublicKey struct {
				Content []byte `json:"content"`
			} `json:"publicKey"`
		} `json:"signature"`
	} `json:"spec"`
}

// searchLog asks the attestor's log for the entries of a signature. The caller has yet to verify them.
func (c *checker) searchLog(ctx context.Context, s *signed) ([]*tlog.Entry, error) {
	if c.searches.Add(1) > maxLogSearches {
		return nil, errTooManySearches
	}
	query, err := newLogQuery(ctx, s)
	if err != nil {
		return nil, err
	}
	entries, err := c.retrieve(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("failed to search the transparency log: %w", err)
	}
	return entries, nil
}

func (c *checker) retrieve(ctx context.Context, query logQuery) ([]*tlog.Entry, error) {
	address, err := url.JoinPath(c.attestor.LogURL, "api/v1/log/entries/retrieve")
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	answer, err := fetch.Do(c.http, request, maxLogAnswerBytes)
	if err != nil {
		return nil, err
	}

	var found []map[string]struct {
		logRecord
		Verification struct {
			SignedEntryTimestamp []byte `json:"signedEntryTimestamp"`
		} `json:"verification"`
	}
	if json.Unmarshal(answer, &found) != nil {
		// The decoder's error would quote the answer of a host that a policy chose.
		return nil, errors.New("the answer is not a list of entries")
	}
	var entries []*tlog.Entry
	for _, byID := range found {
		for _, record := range byID {
			if entry, err := record.entry(record.Verification.SignedEntryTimestamp); err == nil {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}

// newLogQuery describes the entries that a signature may have been logged as.
func newLogQuery(ctx context.Context, s *signed) (logQuery, error) {
	signers, err := loggedForms(s)
	if err != nil {
		return logQuery{}, err
	}
	var query logQuery
	for _, signer := range signers {
		if s.envelope == nil {
			query.Entries = append(query.Entries, newHashedRekord(s, signer))
			continue
		}
		// Rekor would take the envelope itself, but an attestation may be private.
		for _, kind := range []string{"dsse", "intoto"} {
			if hash, err := envelopeLeafHash(ctx, kind, s.envelopeJSON, signer); err == nil {
				query.LeafHashes = append(query.LeafHashes, hash)
			}
		}
	}
	if len(query.Entries)+len(query.LeafHashes) == 0 {
		return logQuery{}, errors.New("the envelope is not one that a transparency log accepts")
	}
	return query, nil
}

// loggedForms returns the signer's key, and its certificate if it has one, in PEM.
func loggedForms(s *signed) ([][]byte, error) {
	key, err := cryptoutils.MarshalPublicKeyToPEM(s.key)
	if err != nil {
		return nil, err
	}
	forms := [][]byte{key}
	if carried, err := parseCertificates(s.certificates, maxChain); err == nil && cryptoutils.EqualKeys(s.key, carried[0].PublicKey) == nil {
		forms = append(forms, cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, carried[0].Raw))
	}
	return forms, nil
}

func newHashedRekord(s *signed, signer []byte) hashedRekord {
	entry := hashedRekord{APIVersion: "0.0.1", Kind: "hashedrekord"}
	entry.Spec.Data.Hash.Algorithm = hashName(s.hash)
	entry.Spec.Data.Hash.Value = hex.EncodeToString(s.payloadDigest(s.hash))
	entry.Spec.Signature.Content = s.signature
	entry.Spec.Signature.PublicKey.Content = signer
	return entry
}

// envelopeLeafHash returns the hash under which Rekor keeps an envelope as an entry of a kind.
func envelopeLeafHash(ctx context.Context, kind string, envelope, signer []byte) (string, error) {
	proposed, err := types.NewProposedEntry(ctx, kind, "0.0.1", types.ArtifactProperties{ArtifactBytes: envelope, PublicKeyBytes: [][]byte{signer}})
	if err != nil {
		return "", err
	}
	entry, err := types.UnmarshalEntry(proposed)
	if err != nil {
		return "", err
	}
	body, err := types.CanonicalizeEntry(ctx, entry)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(rfc6962.DefaultHasher.HashLeaf(body)), nil
}

// hashName returns the name that Rekor has for a hash, such as sha256.
func hashName(hash crypto.Hash) string {
	return strings.ToLower(strings.ReplaceAll(hash.String(), "-", ""))
}
