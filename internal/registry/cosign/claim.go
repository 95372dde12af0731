package cosign

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine"
)

// signPredicateType marks the statement that stands for a plain signature in a bundle.
const signPredicateType = "https://sigstore.dev/cosign/sign/v1"

// errOtherType marks what may well be good, but is not what the query asks for.
var errOtherType = errors.New("not of the type that was asked for")

// claim returns what the candidate says, if it is about the query's digest and of its
// type. The caller has yet to verify it.
func (c *candidate) claim(query engine.SignatureQuery) (engine.Signature, error) {
	switch {
	case c.envelope != nil:
		return statementClaim(c.payload, query)
	case query.PredicateType != "":
		return engine.Signature{}, errOtherType
	case c.digest != nil:
		return engine.Signature{}, sameDigest("sha256:"+hex.EncodeToString(c.digest), query.Digest)
	default:
		return simpleSigningClaim(c.payload, query.Digest)
	}
}

func simpleSigningClaim(payload []byte, digest string) (engine.Signature, error) {
	var signed struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			} `json:"image"`
		} `json:"critical"`
		Optional json.RawMessage `json:"optional"`
	}
	if err := json.Unmarshal(payload, &signed); err != nil {
		return engine.Signature{}, fmt.Errorf("malformed payload: %w", err)
	}
	return engine.Signature{Annotations: stringValues(signed.Optional)}, sameDigest(signed.Critical.Image.Digest, digest)
}

func statementClaim(payload []byte, query engine.SignatureQuery) (engine.Signature, error) {
	var statement struct {
		PredicateType string `json:"predicateType"`
		Subject       []struct {
			Digest      map[string]string `json:"digest"`
			Annotations json.RawMessage   `json:"annotations"`
		} `json:"subject"`
	}
	if err := json.Unmarshal(payload, &statement); err != nil {
		return engine.Signature{}, fmt.Errorf("malformed statement: %w", err)
	}
	if !answers(statement.PredicateType, query) {
		return engine.Signature{}, errOtherType
	}
	algorithm, value, _ := strings.Cut(query.Digest, ":")
	for _, subject := range statement.Subject {
		if value == "" || subject.Digest[algorithm] != value {
			continue
		}
		signature := engine.Signature{Annotations: stringValues(subject.Annotations)}
		if query.PredicateType != "" {
			signature.Statement = payload
		}
		return signature, nil
	}
	return engine.Signature{}, errors.New("the statement is about another image")
}

// answers reports whether a statement of a type is what a query asks for. Where only
// bundles are searched, which is verifyImages' type SigstoreBundle, any statement counts
// as a signature: GitHub's artifact attestations come with no other.
func answers(predicateType string, query engine.SignatureQuery) bool {
	if query.PredicateType != "" {
		return predicateType == query.PredicateType
	}
	return predicateType == signPredicateType || onlyBundles(query)
}

func onlyBundles(query engine.SignatureQuery) bool {
	return slices.Equal(query.Formats, []engine.SignatureFormat{engine.SigstoreBundles})
}

func sameDigest(signed, digest string) error {
	if signed == "" || signed != digest {
		return fmt.Errorf("the signature is for another image, %.140q", signed)
	}
	return nil
}

// stringValues returns the members of a JSON object that are strings, or nil if there is none.
func stringValues(text json.RawMessage) map[string]string {
	var object map[string]any
	if len(text) > maxMetadataBytes || json.Unmarshal(text, &object) != nil {
		return nil
	}
	var values map[string]string
	for key, value := range object {
		if text, ok := value.(string); ok {
			if values == nil {
				values = map[string]string{}
			}
			values[key] = text
		}
	}
	return values
}
