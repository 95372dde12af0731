package engine_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// signedImages is a registry whose names say what it holds. The image r.io/a-b is signed by
// the keys a and b, whatever its tag. The tag "gone" does not exist, and down.io does not answer.
type signedImages struct {
	engine.Images // for the methods that a test does not reach

	// statements are the predicates that each of an image's signers has attested.
	statements []string
	// resolving, if set, is called for each tag.
	resolving func()

	mu sync.Mutex
	// fetched are the queries that the cache could not answer.
	fetched []engine.SignatureQuery
	cache   map[string][]engine.Signature
}

func digestOfTag(reference string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(reference)))
}

// withDigest returns a reference as a rule pins it.
func withDigest(reference string) string { return reference + "@" + digestOfTag(reference) }

func keyPEM(name string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: []byte(name)}))
}

func (f *signedImages) Resolve(_ context.Context, _ engine.RegistryAccess, reference string) (string, error) {
	if f.resolving != nil {
		f.resolving()
	}
	switch {
	case strings.HasPrefix(reference, "down.io/"):
		return "", engine.ErrUnreachable
	case strings.HasSuffix(reference, ":gone"):
		return "", errors.New("image tag not found")
	}
	return digestOfTag(reference), nil
}

func (f *signedImages) Signatures(_ context.Context, query engine.SignatureQuery) (engine.Signatures, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	id := fmt.Sprint(query.Repository, query.Digest, query.PredicateType, query.Attestor)
	if cached := f.cache[id]; cached != nil && !query.Fresh {
		return engine.Signatures{Verified: cached, Cached: true}, nil
	}
	if query.CachedOnly {
		return engine.Signatures{}, errors.New("not cached")
	}
	f.fetched = append(f.fetched, query)
	if strings.HasPrefix(query.Repository, "down.io/") {
		return engine.Signatures{}, engine.ErrUnreachable
	}
	signers := strings.Split(query.Repository[strings.LastIndex(query.Repository, "/")+1:], "-")
	signature := engine.Signature{Annotations: map[string]string{"env": "prod"}}
	signed := slices.ContainsFunc(signers, func(name string) bool { return keyPEM(name) == query.Attestor.PublicKey })
	if query.Attestor.Keyless {
		signed, signature.Signer = true, engine.Signer{Subjects: signers, Issuer: "https://ci"}
	}
	verified := []engine.Signature{signature}
	if query.PredicateType != "" {
		verified = nil
		for _, predicate := range f.statements {
			signature.Statement = []byte(`{"predicate": ` + predicate + `}`)
			verified = append(verified, signature)
		}
	}
	if !signed || len(verified) == 0 {
		return engine.Signatures{}, errors.New("no signatures found")
	}
	if f.cache == nil {
		f.cache = map[string][]engine.Signature{}
	}
	f.cache[id] = verified
	return engine.Signatures{Verified: verified}, nil
}

// keysOf returns an attestor with the named keys.
func keysOf(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(keyPEM(name))
	}
	return fmt.Sprintf(`{keys: {publicKeys: %q}}`, text.String())
}

func attestedBy(attestors ...string) string {
	return `attestors: [{entries: [` + strings.Join(attestors, ", ") + `]}]`
}

// imageRule returns the spec of a policy with one rule for Pods, given more of the rule and its entries.
func imageRule(more string, entries ...string) string {
	for i, entry := range entries {
		if !strings.Contains(entry, "imageReferences") {
			entries[i] = `imageReferences: ["*.io/*"], ` + entry
		}
	}
	if !strings.Contains(more, "match:") {
		more += `match: {any: [{resources: {kinds: [Pod]}}]}, `
	}
	return `validationFailureAction: Enforce, rules: [{name: r, ` + more + `verifyImages: [{` + strings.Join(entries, "}, {") + `}]}]`
}

// podOfImages returns the Pod shop/cart, whose containers c0, c1 and so on run the images.
func podOfImages(images ...string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf(`{name: c%d, image: %q}`, i, image))
	}
	return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: [` + strings.Join(containers, ", ") + `]}}`
}

func imageEngine(t testing.TB, images *signedImages) *engine.Engine {
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, data: {cosign.pub: ` +
		base64.StdEncoding.EncodeToString([]byte(keyPEM("a"))) + `}}`
	return engine.New(newCluster(t, secret), engine.Options{Images: images})
}

var digestInMessage = regexp.MustCompile(` \(digest sha256:\w+\)`)

// pinAndVerify takes a request through both phases. It returns the patch, and the
// results without their digests, followed by "denied" if the request is.
func pinAndVerify(t testing.TB, e *engine.Engine, set *engine.Set, r review) (patch, verdict string) {
	t.Helper()
	mutated, err := e.Mutate(t.Context(), set, r.decode(t, e))
	if err != nil || mutated.Denied() || len(mutated.Results) > 0 {
		t.Fatalf("the mutating phase must only pin, and gave %v, %q, %q", err, mutated.Denial, describe(mutated.Results))
	}
	response, err := e.Validate(t.Context(), set, mutated.Mutated)
	if err != nil {
		t.Fatal(err)
	}
	verdict = digestInMessage.ReplaceAllString(describe(response.Results), "")
	if response.Denied() {
		verdict += "; denied"
	}
	return string(mutated.Patch), verdict
}
