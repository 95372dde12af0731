package registry

import (
	"strconv"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"sluice.dev/sluice/pkg/engine"
)

// entryBytes is about what an entry or a signature takes besides its text. Charging
// it makes the bound on bytes one on entries too.
const entryBytes = 1 << 10

type questionKind uint8

const (
	askDigest questionKind = iota + 1
	askDescription
	askSignatures
)

// question holds everything that an answer depends on. Only equal questions share a
// fetch, or an entry of the cache.
type question struct {
	kind                    questionKind
	repository, tagOrDigest string
	// access keeps what one set of credentials has fetched from those who lack them.
	access string

	formats                        string
	signatureRepository, tagPrefix string
	predicateType                  string
	attestor                       engine.Attestor
}

// accessKey returns a text that is the same only for the same access.
func accessKey(access engine.RegistryAccess) string {
	key := strconv.AppendBool(make([]byte, 0, 128), access.Tenant)
	key = strconv.AppendBool(key, access.AllowInsecure)
	for _, secret := range access.Secrets {
		key = strconv.AppendQuote(key, secret.Namespace)
		key = strconv.AppendQuote(key, secret.Name)
	}
	key = append(key, ';')
	for _, provider := range access.Providers {
		key = strconv.AppendQuote(key, provider)
	}
	return string(key)
}

// answer has the field that its question's kind asks for.
type answer struct {
	digest      string
	description engine.ImageDescription
	signatures  []engine.Signature
}

// cache keeps answers about digests, and drops those that were used least recently.
type cache struct {
	ttl      time.Duration
	maxBytes int

	mu      sync.Mutex
	entries *lru.Cache
	bytes   int
}

type entry struct {
	answer  *answer
	bytes   int
	expires time.Time
}

func newCache(ttl time.Duration, maxBytes int) *cache {
	c := &cache{ttl: ttl, maxBytes: maxBytes}
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, evicted any) { c.bytes -= evicted.(entry).bytes })
	return c
}

// get returns nil if there is no answer, or it has expired.
func (c *cache) get(q question) *answer {
	found, ok := c.entries.Get(q)
	if !ok || !time.Now().Before(found.(entry).expires) {
		return nil
	}
	return found.(entry).answer
}

// replace drops the answer to a question, and keeps a in its place unless a is nil.
func (c *cache) replace(q question, a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(q)
	if a == nil || c.ttl == 0 {
		return
	}
	size := q.bytes() + a.bytes()
	if size > c.maxBytes/2 {
		return // One answer must not push out all the others.
	}
	c.entries.Add(q, entry{answer: a, bytes: size, expires: a.keptUntil(time.Now().Add(c.ttl))})
	c.bytes += size
	for c.bytes > c.maxBytes {
		c.entries.RemoveOldest()
	}
}

// keptUntil returns latest, or the time at which a signature expires if that comes first.
func (a *answer) keptUntil(latest time.Time) time.Time {
	for _, signature := range a.signatures {
		if !signature.Expires.IsZero() && signature.Expires.Before(latest) {
			latest = signature.Expires
		}
	}
	return latest
}

func (q *question) bytes() int {
	a := &q.attestor
	return entryBytes + lengths(q.repository, q.access, q.signatureRepository, q.tagPrefix, q.predicateType,
		a.PublicKey, a.Certificate, a.CertificateChain, a.Roots, a.LogKey, a.LogURL, a.CertificateLogKey,
		a.TimestampChain, a.TrustedRoot, a.TUFMirror, a.TUFRoot)
}

func (a *answer) bytes() int {
	size := cap(a.description.Index) + cap(a.description.Manifest) + cap(a.description.Config)
	for _, signature := range a.signatures {
		size += entryBytes + cap(signature.Statement) + len(signature.Signer.Issuer) + lengths(signature.Signer.Subjects...)
		size += mapBytes(signature.Annotations) + mapBytes(signature.Signer.Extensions)
	}
	return size
}

func lengths(texts ...string) (sum int) {
	for _, text := range texts {
		sum += len(text)
	}
	return sum
}

func mapBytes(texts map[string]string) (sum int) {
	const slotBytes = 64
	for key, text := range texts {
		sum += slotBytes + len(key) + len(text)
	}
	return sum
}
