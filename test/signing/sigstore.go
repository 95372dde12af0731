package signing

import (
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/theupdateframework/go-tuf/v2/metadata"
)

// Sigstore is a private installation of Sigstore.
type Sigstore struct {
	CA                 *CA
	Log                *Log
	TimestampAuthority *TimestampAuthority
	// TrustedRoot is the JSON that names the three.
	TrustedRoot string
}

// NewSigstore returns an installation with new keys.
func NewSigstore(t testing.TB) *Sigstore {
	t.Helper()
	s := &Sigstore{CA: NewCA(t), Log: NewLog(t), TimestampAuthority: NewTimestampAuthority(t)}
	start := time.Now().Add(-year)
	logs := func(key Signer) map[string]*root.TransparencyLog {
		id := logID(t, key)
		log := &root.TransparencyLog{ID: id, PublicKey: key.key.Public(), HashFunc: crypto.SHA256, SignatureHashFunc: crypto.SHA256, ValidityPeriodStart: start}
		return map[string]*root.TransparencyLog{hex.EncodeToString(id): log}
	}
	ca := &root.FulcioCertificateAuthority{Root: s.CA.root.parsed, Intermediates: []*x509.Certificate{s.CA.intermediate.parsed}, ValidityPeriodStart: start}
	timestamps := &root.SigstoreTimestampingAuthority{Root: s.TimestampAuthority.root.parsed, Leaf: s.TimestampAuthority.leaf.parsed, ValidityPeriodStart: start}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{ca}, logs(s.CA.log), []root.TimestampingAuthority{timestamps}, logs(s.Log.key))
	check(t, err)
	s.TrustedRoot = string(toJSON(t, trusted))
	return s
}

// Keyless returns a signer that has a certificate for an identity, and that logs its signatures.
func (s *Sigstore) Keyless(t testing.TB, subject, issuer string) Signer {
	t.Helper()
	signer := s.CA.Issue(t, Identity{Subject: subject, Issuer: issuer})
	signer.Log = s.Log
	return signer
}

// TUF is a TUF repository that holds a trusted root. It is an [http.Handler].
type TUF struct {
	// Root is the text of its first root.json.
	Root string

	key   Signer
	mu    sync.Mutex
	files map[string][]byte
}

// NewTUF returns a repository with version 1 of a trusted root, which expires in a week.
func NewTUF(t testing.TB, trustedRoot string) *TUF {
	t.Helper()
	r := &TUF{key: NewKey(t), files: map[string][]byte{}}
	key, err := metadata.KeyFromPublicKey(r.key.key.Public())
	check(t, err)
	first := metadata.Root(time.Now().Add(year))
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		check(t, first.Signed.AddKey(key, role))
	}
	r.Root = string(signMetadata(t, first, r.key))
	r.Publish(t, trustedRoot, 1, time.Now().Add(7*24*time.Hour))
	return r
}

// Publish replaces the trusted root.
func (r *TUF) Publish(t testing.TB, trustedRoot string, version int64, expires time.Time) {
	t.Helper()
	const name = "trusted_root.json"
	file, err := metadata.TargetFile().FromBytes(name, []byte(trustedRoot), "sha256")
	check(t, err)
	targets := metadata.Targets(time.Now().Add(year))
	targets.Signed.Version = version
	targets.Signed.Targets[name] = file
	snapshot := metadata.Snapshot(time.Now().Add(year))
	snapshot.Signed.Version = version
	snapshot.Signed.Meta["targets.json"] = metadata.MetaFile(version)
	timestamp := metadata.Timestamp(expires)
	timestamp.Signed.Version = version
	timestamp.Signed.Meta["snapshot.json"] = metadata.MetaFile(version)

	r.mu.Lock()
	defer r.mu.Unlock()
	prefix := "/" + strconv.FormatInt(version, 10)
	r.files["/targets/"+file.Hashes["sha256"].String()+"."+name] = []byte(trustedRoot)
	r.files[prefix+".targets.json"] = signMetadata(t, targets, r.key)
	r.files[prefix+".snapshot.json"] = signMetadata(t, snapshot, r.key)
	r.files["/timestamp.json"] = signMetadata(t, timestamp, r.key)
}

func signMetadata[T metadata.Roles](t testing.TB, role *metadata.Metadata[T], key Signer) []byte {
	t.Helper()
	_, err := role.Sign(key.signer(t))
	check(t, err)
	return toJSON(t, role)
}

// ServeHTTP serves the repository's files.
func (r *TUF) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	content, ok := r.files[request.URL.Path]
	r.mu.Unlock()
	if !ok {
		http.NotFound(w, request)
		return
	}
	_, _ = w.Write(content) // The client reports an answer that was cut short.
}
