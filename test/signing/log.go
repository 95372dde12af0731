package signing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"
	"testing"

	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	_ "github.com/sigstore/rekor/pkg/types/dsse/v0.0.1" // Each of these registers a kind of entry.
	_ "github.com/sigstore/rekor/pkg/types/hashedrekord/v0.0.1"
	_ "github.com/sigstore/rekor/pkg/types/intoto/v0.0.1"
	"github.com/sigstore/rekor/pkg/util"
	"github.com/transparency-dev/merkle/rfc6962"
)

// Log is a transparency log, whose entries are made by Rekor's own code. It is also an
// [http.Handler] that answers searches.
type Log struct {
	// PublicKey is PEM.
	PublicKey string
	// EnvelopeKind is how attestations are logged: dsse, which is the default, or intoto.
	EnvelopeKind string

	key     Signer
	id      []byte
	mu      sync.Mutex
	entries map[string]logEntry // by leaf hash
}

type logEntry struct {
	kind string
	// The fields of the record are in the order of their names, which makes its JSON canonical.
	record struct {
		Body           []byte `json:"body"`
		IntegratedTime int64  `json:"integratedTime"`
		LogID          string `json:"logID"`
		LogIndex       int    `json:"logIndex"`
	}
	promise []byte
}

// NewLog returns an empty log with a new key.
func NewLog(t testing.TB) *Log {
	t.Helper()
	key := NewKey(t)
	return &Log{PublicKey: key.PublicKey, key: key, id: logID(t, key), entries: map[string]logEntry{}}
}

func logID(t testing.TB, key Signer) []byte {
	t.Helper()
	der, err := x509.MarshalPKIXPublicKey(key.key.Public())
	check(t, err)
	id := sha256.Sum256(der)
	return id[:]
}

func (l *Log) addBlob(t testing.TB, s Signer, blob, signature []byte) logEntry {
	t.Helper()
	hash := sha256.Sum256(blob)
	return l.add(t, s, "hashedrekord", types.ArtifactProperties{ArtifactHash: hex.EncodeToString(hash[:]), SignatureBytes: signature, PKIFormat: "x509"})
}

func (l *Log) addEnvelope(t testing.TB, s Signer, envelope []byte) logEntry {
	t.Helper()
	return l.add(t, s, cmp.Or(l.EnvelopeKind, "dsse"), types.ArtifactProperties{ArtifactBytes: envelope})
}

func (l *Log) add(t testing.TB, s Signer, kind string, properties types.ArtifactProperties) logEntry {
	t.Helper()
	properties.PublicKeyBytes = [][]byte{[]byte(cmp.Or(s.Certificate, s.PublicKey))}
	proposed, err := types.NewProposedEntry(t.Context(), kind, "0.0.1", properties)
	check(t, err)
	body, err := canonicalBody(t.Context(), proposed)
	check(t, err)

	l.mu.Lock()
	defer l.mu.Unlock()
	entry := logEntry{kind: kind}
	entry.record.Body = body
	entry.record.IntegratedTime = s.time().Unix()
	entry.record.LogID = hex.EncodeToString(l.id)
	entry.record.LogIndex = len(l.entries)
	entry.promise = l.key.sign(t, toJSON(t, entry.record))
	l.entries[leafHash(body)] = entry
	return entry
}

func canonicalBody(ctx context.Context, proposed models.ProposedEntry) ([]byte, error) {
	entry, err := types.UnmarshalEntry(proposed)
	if err != nil {
		return nil, err
	}
	return types.CanonicalizeEntry(ctx, entry)
}

func leafHash(body []byte) string {
	return hex.EncodeToString(rfc6962.DefaultHasher.HashLeaf(body))
}

func (e logEntry) receipt(t testing.TB) []byte {
	t.Helper()
	return toJSON(t, object{"SignedEntryTimestamp": e.promise, "Payload": e.record})
}

// bundleEntry returns an entry as a bundle holds it. Its proof is for a tree with one leaf.
func (l *Log) bundleEntry(t testing.TB, e logEntry) object {
	t.Helper()
	rootHash := rfc6962.DefaultHasher.HashLeaf(e.record.Body)
	checkpoint, err := util.CreateAndSignCheckpoint(t.Context(), "log.example.com", 1, 1, rootHash, l.key.signer(t))
	check(t, err)
	return object{
		"logIndex":          e.record.LogIndex,
		"logId":             object{"keyId": l.id},
		"kindVersion":       object{"kind": e.kind, "version": "0.0.1"},
		"integratedTime":    e.record.IntegratedTime,
		"inclusionPromise":  object{"signedEntryTimestamp": e.promise},
		"inclusionProof":    object{"rootHash": rootHash, "treeSize": 1, "checkpoint": object{"envelope": string(checkpoint)}},
		"canonicalizedBody": e.record.Body,
	}
}

// ServeHTTP answers Rekor's request to retrieve entries.
func (l *Log) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var query models.SearchLogQuery
	if request.URL.Path != "/api/v1/log/entries/retrieve" || json.NewDecoder(request.Body).Decode(&query) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	hashes := query.EntryUUIDs
	for _, proposed := range query.Entries() {
		body, err := canonicalBody(request.Context(), proposed)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		hashes = append(hashes, leafHash(body))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	found := []object{}
	for _, hash := range hashes {
		if e, ok := l.entries[hash]; ok {
			found = append(found, object{hash: object{
				"body":           e.record.Body,
				"integratedTime": e.record.IntegratedTime,
				"logID":          e.record.LogID,
				"logIndex":       e.record.LogIndex,
				"verification":   object{"signedEntryTimestamp": e.promise},
			}})
		}
	}
	_ = json.NewEncoder(w).Encode(found) // The client reports an answer that was cut short.
}
