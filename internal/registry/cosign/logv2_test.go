package cosign_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/rekor-tiles/v2/pkg/note"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/transparency-dev/merkle/rfc6962"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/signing"
)

const logHost = "log.example.com"

// secondVersionEntry returns the entry that a log of Rekor's second version makes for a
// bundle, as its only one. The verifier is the JSON that names the signer's key or certificate.
func secondVersionEntry(t *testing.T, logKey ed25519.PrivateKey, b *bundle.Bundle, verifier string) *protorekor.TransparencyLogEntry {
	encode := base64.StdEncoding.EncodeToString
	envelope := b.GetDsseEnvelope()
	digest := sha256.Sum256(dsse.PAE(envelope.GetPayloadType(), envelope.GetPayload()))
	body := fmt.Appendf(nil, `{"apiVersion":"0.0.2","kind":"hashedrekord","spec":{"hashedRekordV002":{`+
		`"data":{"algorithm":"SHA2_256","digest":%q},`+
		`"signature":{"content":%q,"verifier":{"keyDetails":"PKIX_ECDSA_P256_SHA_256",%s}}}}}`,
		encode(digest[:]), encode(envelope.GetSignatures()[0].GetSig()), verifier)

	_, id, err := note.KeyHash(logHost, logKey.Public())
	expect(t, err, "")
	rootHash := rfc6962.DefaultHasher.HashLeaf(body)
	tree := fmt.Sprintf("%s\n1\n%s\n", logHost, encode(rootHash))
	checkpoint := fmt.Sprintf("%s\n— %s %s\n", tree, logHost, encode(append(id[:4:4], ed25519.Sign(logKey, []byte(tree))...)))
	return &protorekor.TransparencyLogEntry{
		LogId:             &protocommon.LogId{KeyId: id},
		KindVersion:       &protorekor.KindVersion{Kind: "hashedrekord", Version: "0.0.2"},
		InclusionProof:    &protorekor.InclusionProof{RootHash: rootHash, TreeSize: 1, Checkpoint: &protorekor.Checkpoint{Envelope: checkpoint}},
		CanonicalizedBody: body,
	}
}

func TestALogOfRekorsSecondVersion(t *testing.T) {
	_, logKey, err := ed25519.GenerateKey(rand.Reader)
	expect(t, err, "")
	sigstore := signing.NewSigstore(t)
	yesterday := time.Now().Add(-24 * time.Hour)
	signer := sigstore.CA.Issue(t, signing.Identity{Subject: subject, Issued: yesterday})
	signer.Format, signer.Time, signer.TimestampAuthority = engine.SigstoreBundles, yesterday.Add(time.Minute), sigstore.TimestampAuthority
	keyless := engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot, LogKey: signing.FromKey(t, logKey).PublicKey, LogURL: "https://" + logHost}
	keyed := with(keyless, func(a *engine.Attestor) { a.Keyless, a.PublicKey = false, signer.PublicKey })
	der := func(text string) string {
		block, _ := pem.Decode([]byte(text))
		return base64.StdEncoding.EncodeToString(block.Bytes)
	}
	asKey := fmt.Sprintf(`"publicKey":{"rawBytes":%q}`, der(signer.PublicKey))
	asCertificate := fmt.Sprintf(`"x509Certificate":{"rawBytes":%q}`, der(signer.Certificate))

	tests := map[string]struct {
		attestor engine.Attestor
		loggedAs string
		change   func(*bundle.Bundle)
		reason   string
	}{
		"keyless":                      {attestor: keyless, loggedAs: asCertificate},
		"a key":                        {attestor: keyed, loggedAs: asKey},
		"keyless, but logged as a key": {attestor: keyless, loggedAs: asKey, reason: "invalid transparency log entry"},
		"a time that the log did not sign": {
			attestor: keyless, loggedAs: asCertificate, reason: "was valid from",
			change: func(b *bundle.Bundle) {
				b.VerificationMaterial.TimestampVerificationData = nil
				b.VerificationMaterial.TlogEntries[0].IntegratedTime = signer.Time.Unix()
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			image := newImage(t)
			layer := signer.Signature(t, image.Digest, nil)
			b := &bundle.Bundle{}
			expect(t, json.Unmarshal(layer.Content, b), "")
			b.VerificationMaterial.TlogEntries = []*protorekor.TransparencyLogEntry{secondVersionEntry(t, logKey, b, test.loggedAs)}
			if test.change != nil {
				test.change(b)
			}
			content, err := json.Marshal(b)
			expect(t, err, "")
			signer.Store(t, image, holding(layer, string(content)))

			_, err = verify(t, image, test.attestor, "")
			expect(t, err, test.reason)
		})
	}
}
