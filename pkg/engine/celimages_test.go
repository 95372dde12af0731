package engine_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// namedImages is a registry in which a repository's name says who has signed it: "a-b" is
// signed with the keys a and b, and "ci" without a key. The repository "down" cannot be
// reached, and "missing" does not exist. Every tag has the digest servedDigest.
type namedImages struct {
	engine.Images
	// meet, if set, is called before each answer about signatures.
	meet func(ctx context.Context, repository string) error
	// statement is that of every attestation.
	statement string

	mu       sync.Mutex
	cache    map[string]engine.Signature
	fetches  int
	accesses []engine.RegistryAccess
}

var (
	servedDigest = "sha256:" + strings.Repeat("1", 64)
	otherDigest  = "sha256:" + strings.Repeat("2", 64)
)

func keyNamed(name string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: []byte(name)}))
}

func (n *namedImages) reach(access engine.RegistryAccess, name string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fetches++
	n.accesses = append(n.accesses, access)
	switch {
	case strings.Contains(name, "/down"):
		return engine.ErrUnreachable
	case strings.Contains(name, "/missing"):
		return errors.New("not found")
	}
	return nil
}

func (n *namedImages) Resolve(_ context.Context, access engine.RegistryAccess, reference string) (string, error) {
	return servedDigest, n.reach(access, reference)
}

func (n *namedImages) Describe(_ context.Context, access engine.RegistryAccess, reference string) (*engine.ImageDescription, error) {
	registry, rest, _ := strings.Cut(reference, "/")
	return &engine.ImageDescription{
		Registry: registry, Repository: rest[:strings.IndexAny(rest, ":@")],
		Manifest: []byte(`{"layers": [{}]}`), Config: []byte(`{"os": "linux", "config": {"User": "7", "Labels": {"note": "{{ request.name }}"}}}`),
	}, n.reach(access, reference)
}

func (n *namedImages) Signatures(ctx context.Context, q engine.SignatureQuery) (engine.Signatures, error) {
	key := q.Repository + q.Digest + q.PredicateType + q.Attestor.PublicKey
	n.mu.Lock()
	signature, cached := n.cache[key]
	n.mu.Unlock()
	switch {
	case cached && !q.Fresh:
		return engine.Signatures{Verified: []engine.Signature{signature}, Cached: true}, nil
	case q.CachedOnly:
		return engine.Signatures{}, errors.New("not cached")
	case n.meet != nil:
		if err := n.meet(ctx, q.Repository); err != nil {
			return engine.Signatures{}, err
		}
	}
	if err := n.reach(q.Access, q.Repository); err != nil {
		return engine.Signatures{}, err
	}
	signers := strings.Split(q.Repository[strings.LastIndex(q.Repository, "/")+1:], "-")
	signed := slices.ContainsFunc(signers, func(name string) bool {
		return keyNamed(name) == q.Attestor.PublicKey || name == "ci" && q.Attestor.Keyless
	})
	if !signed || q.Digest != servedDigest || q.PredicateType != "" && !strings.HasSuffix(q.PredicateType, "/vuln/v1") {
		return engine.Signatures{}, errors.New("no signatures found")
	}
	signature = engine.Signature{
		Signer:      engine.Signer{Subjects: []string{"ci@shop"}, Issuer: "https://id", Extensions: map[string]string{"1.3.6.1.4.1.57264.1.2": "push"}},
		Annotations: map[string]string{"env": "prod"},
		Statement:   []byte(n.statement),
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cache[key] = signature
	return engine.Signatures{Verified: []engine.Signature{signature}}, nil
}

func withNamedImages(t *testing.T) (*engine.Engine, *namedImages) {
	images := &namedImages{cache: map[string]engine.Signature{}, statement: `{"predicate": {"critical": 0}}`}
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, data: {cosign.pub: ` + base64.StdEncoding.EncodeToString([]byte(keyNamed("a"))) + `}}`
	cluster := newCluster(t, secret)
	cluster.Cluster = engine.NoCluster{}
	return engine.New(cluster, engine.Options{Images: images}), images
}

func ivpol(spec string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ImageValidatingPolicy, metadata: {name: p}, spec: {` + vpolOnPods + spec + `}}`
}

func shopIvpol(spec string) string {
	return strings.NewReplacer("kind: Image", "kind: NamespacedImage", "{name: p}", "{name: p, namespace: shop}").Replace(ivpol(spec))
}

func validating(expressions ...string) string {
	var entries []string
	for _, expression := range expressions {
		entries = append(entries, fmt.Sprintf(`{expression: %q, message: refused}`, expression))
	}
	return `validations: [` + strings.Join(entries, ", ") + `], `
}

// podRunning returns a Pod with a container for each image.
func podRunning(images ...string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: ` + containersRunning(images...) + `}}`
}

func containersRunning(images ...string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf(`{name: c%d, image: %q}`, i, image))
	}
	return `[` + strings.Join(containers, ", ") + `]`
}

func byDigest(name string) string { return "r.io/" + name + "@" + servedDigest }

var (
	twoKeys = fmt.Sprintf(`attestors: [{name: a, cosign: {key: {data: %q}}}, {name: b, cosign: {key: {data: %q}}}, {name: again, cosign: {key: {data: %[1]q}}}], `,
		keyNamed("a"), keyNamed("b"))
	allSignedByA = validating(`images.containers.all(i, verifyImageSignatures(i, [attestors.a]) > 0)`)
	signedByA    = twoKeys + allSignedByA
	scannedByA   = twoKeys + `attestations: [{name: scan, intoto: {type: vuln}}], ` + validating(
		`images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.a]) > 0)`,
		`images.containers.all(i, extractPayload(i, attestations.scan).predicate.critical == 0)`)
)

func cosignA(fields string) string {
	return `attestors: [{name: a, cosign: {` + fields + `}}], ` + allSignedByA
}

// admitImages takes a request through both phases, and returns the verdict with the images that would run.
func admitImages(t *testing.T, e *engine.Engine, set *engine.Set, r review) (engine.Response, []string) {
	t.Helper()
	mutated, err := e.Mutate(t.Context(), set, r.decode(t, e))
	if err != nil || len(mutated.Results) > 0 {
		t.Fatalf("the mutating phase gave %s, %v", describe(mutated.Results), err)
	}
	response, err := e.Validate(t.Context(), set, mutated.Mutated)
	if err != nil {
		t.Fatal(err)
	}
	var images []string
	containers, _, _ := unstructured.NestedSlice(mutated.Mutated.Object().Object, "spec", "containers")
	for _, container := range containers {
		images = append(images, container.(map[string]any)["image"].(string))
	}
	return response, images
}

func TestImageValidatingPolicy(t *testing.T) {
	const ignore = `failurePolicy: Ignore, `
	anyOfTwo := twoKeys + validating(`images.containers.all(i, verifyImageSignatures(i, [attestors.a, attestors.b]) > 0)`)
	for name, c := range map[string]struct {
		spec, object, old string
		want              string
		denied            bool
		// runs is the first container's image afterwards, if that is of interest.
		runs string
	}{
		"a signed tag is pinned": {spec: signedByA, object: podRunning("r.io/a:1"), want: holds, runs: "r.io/a:1@" + servedDigest},
		"another's signature": {
			spec: signedByA, object: podRunning(byDigest("a"), byDigest("b")), denied: true,
			want: "fail: refused (image " + byDigest("b") + ", attestor a: no signatures found)",
		},
		"the digest counts, not the tag beside it": {spec: signedByA, object: podRunning("r.io/a:1@" + otherDigest), want: "fail: refused (…", denied: true},
		"a tag without pinning": {
			spec: signedByA + `validationConfigurations: {mutateDigest: false}`, object: podRunning("r.io/a:1"),
			want: "fail: image r.io/a:1 does not have a digest", denied: true,
		},
		"a tag where none is needed": {
			spec: signedByA + `validationConfigurations: {mutateDigest: false, verifyDigest: false}`, object: podRunning("r.io/a:1"), want: holds, runs: "r.io/a:1",
		},
		"a missing image fails under Ignore": {
			spec: ignore + signedByA, object: podRunning("r.io/missing:1"), denied: true,
			want: "fail: image r.io/missing:1 does not have a digest: failed to update digest: not found",
		},
		"an image that does not match": {spec: signedByA + `matchImageReferences: [{glob: "{q,s}.io/*"}]`, object: podRunning("r.io/b:1"), want: holds, runs: "r.io/b:1"},
		"a glob holds for another spelling": {
			spec: signedByA + `matchImageReferences: [{glob: "docker.io/library/b:*"}]`, object: podRunning("b"), want: "fail: refused (…", denied: true,
		},
		"a glob that spells its host in a rare way": {
			spec: signedByA + `matchImageReferences: [{glob: "R.io:443/*"}]`, object: podRunning("r.io/b:1"), want: "fail: refused (…", denied: true,
		},
		"an expression holds for a rare spelling of its host": {
			spec: signedByA + `matchImageReferences: [{expression: "image(ref).registry() == 'r.io'"}]`, object: podRunning("R.io:443/b:1"), want: "fail: refused (…", denied: true,
		},
		"pinning takes no image out of an expression": {
			spec: signedByA + `matchImageReferences: [{expression: "ref == 'b'"}]`, object: podRunning("b"), want: "fail: refused (…", denied: true, runs: "b@" + servedDigest,
		},
		"a list that the validations forget": {
			spec: signedByA, object: strings.Replace(podRunning(byDigest("a")), "spec: {", "spec: {initContainers: "+containersRunning(byDigest("b"))+", ", 1),
			want: "fail: image " + byDigest("b") + " is not verified: …", denied: true,
		},
		"a count that the validations ignore": {
			spec: twoKeys + validating(`images.containers.all(i, verifyImageSignatures(i, [attestors.a]) >= 0)`), object: podRunning(byDigest("b")),
			want: "fail: image " + byDigest("b") + " failed signature or attestation verification (…", denied: true,
		},
		"a controller": {
			spec: signedByA, want: "fail: refused (image r.io/b:1@…", denied: true,
			object: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: shop}, spec: {template: {spec: {containers: ` + containersRunning("r.io/b:1") + `}}}}`,
		},
		"a list of the policy's own": {
			spec: signedByA + `images: [{name: containers, expression: "['` + byDigest("b") + `']"}]`, object: podRunning(byDigest("a")), want: "fail: refused (…", denied: true,
		},
		"an update does not restart a container": {spec: signedByA, object: podRunning("r.io/a:1"), old: podRunning("r.io/a:1"), want: holds, runs: "r.io/a:1"},
		"but its image is verified":              {spec: signedByA, object: podRunning("r.io/b:1"), old: podRunning("r.io/b:1"), want: "fail: refused (…", denied: true},
		"and a new image is pinned":              {spec: signedByA, object: podRunning("r.io/a:2"), old: podRunning("r.io/a:1"), want: holds, runs: "r.io/a:2@" + servedDigest},
		"a signer counts once": {
			spec: twoKeys + validating(`verifyImageSignatures(images.containers[0], [attestors.a, attestors.a, attestors.again, attestors.b]) == 2`), object: podRunning(byDigest("a-b")), want: holds,
		},
		"either of two keys":          {spec: anyOfTwo, object: podRunning(byDigest("a"), byDigest("b")), want: holds},
		"an outage under Fail":        {spec: signedByA, object: podRunning(byDigest("down")), want: "error: image " + byDigest("down") + ", attestor a: unreachable", denied: true},
		"an outage under Ignore":      {spec: ignore + signedByA, object: podRunning("r.io/down:1"), want: "error: …unreachable"},
		"excuses no other image":      {spec: ignore + signedByA, object: podRunning("r.io/down:1", byDigest("b")), want: "fail: refused (image " + byDigest("b") + "…", denied: true},
		"an outage in an attestation": {spec: ignore + scannedByA, object: podRunning(byDigest("down")), want: "error: …unreachable"},
		"an attestation":              {spec: scannedByA, object: podRunning(byDigest("a")), want: holds},
		"a payload that was not verified": {
			spec: twoKeys + `attestations: [{name: scan, intoto: {type: vuln}}], ` + validating(`extractPayload(images.containers[0], attestations.scan) != null`), object: podRunning(byDigest("a")),
			want: "error: …has not been verified", denied: true,
		},
		"a key in a Secret":  {spec: cosignA(`key: {kms: "k8s://shop/key"}`), object: podRunning(byDigest("a")), want: holds},
		"a computed key":     {spec: cosignA(`key: {expression: variables.key}`) + fmt.Sprintf(`variables: [{name: key, expression: %q}]`, "'''"+keyNamed("b")+"'''"), object: podRunning(byDigest("b")), want: holds},
		"a computed Secret":  {spec: cosignA(`key: {expression: "'k8s://shop/key'"}`), object: podRunning(byDigest("a")), want: "error: …must be exactly one key in PEM", denied: true},
		"other annotations":  {spec: cosignA(`key: {kms: "k8s://shop/key"}, annotations: {env: dev}`), object: podRunning(byDigest("a")), want: "fail: …required annotations)", denied: true},
		"a second identity":  {spec: cosignA(`keyless: {identities: [{subject: x}, {issuer: "https://id", subjectRegExp: "^ci@"}]}`), object: podRunning(byDigest("ci")), want: holds},
		"a computed subject": {spec: cosignA(`keyless: {identities: [{subjectExpression: "'cd@' + request.namespace"}]}`), object: podRunning(byDigest("ci")), want: "fail: …expected cd@shop, received ci@shop)", denied: true},
		"an empty subject":   {spec: cosignA(`keyless: {identities: [{subjectExpression: "''"}]}`), object: podRunning(byDigest("ci")), want: "error: …gives no text", denied: true},
		"another extension": {
			spec: cosignA(`keyless: {identities: [{subject: ci@shop, additionalExtensions: {githubWorkflowTrigger: release}}]}`), object: podRunning(byDigest("ci")),
			want: "fail: …githubWorkflowTrigger, received push)", denied: true,
		},
		"image data": {
			spec: twoKeys + `validationConfigurations: {required: false}, ` + validating(
				`getImageData(images.containers[0]).config.config.User == '7'`, `getImageData(images.containers[0]).ImageDescriptor.ConfigData.Config.User == '7'`),
			object: podRunning("r.io/b:1"), want: holds,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, _ := withNamedImages(t)
			response, images := admitImages(t, e, compile(t, e, ivpol(c.spec)), review{object: c.object, old: c.old})
			wantResult(t, response.Results, c.want)
			if response.Denied() != c.denied {
				t.Errorf("denied is %t, want %t", response.Denied(), c.denied)
			}
			if c.runs != "" && images[0] != c.runs {
				t.Errorf("the image is %s, want %s", images[0], c.runs)
			}
		})
	}
}

func TestATagThatEscapedPinningIsRefused(t *testing.T) {
	e, _ := withNamedImages(t)
	response := validate(t, e, review{object: podRunning("r.io/a:1")}, ivpol(signedByA+`validationConfigurations: {verifyDigest: false}`))
	wantResult(t, response.Results, "fail: image r.io/a:1 does not have a digest")
}

func TestImageValidatingPolicyExceptions(t *testing.T) {
	for _, c := range []struct {
		listed string
		images []string
		want   string
	}{
		{"r.io/b:1", []string{"r.io/b:1"}, "skip: rule is skipped due to policy exception: shop/x"},
		{"r.io/b:1", []string{"r.io/b:1", "r.io/a:1"}, holds},
		{"r.io/b:1", []string{"r.io/b:1", "r.io/c:1"}, "fail: refused (image r.io/c:1@…"},
		{"r.io/b:1", []string{"r.io/b:1@" + servedDigest}, "skip: …"},
		{"r.io/b:1", []string{"r.io/b:1@" + otherDigest}, "fail: …"},
		{"r.io/b:1*", []string{"r.io/b:1@" + servedDigest}, "skip: …"},
		{"r.io/b:1*", []string{"r.io/b:1@" + otherDigest}, "fail: …"},
		{"r.io/b:*", []string{"r.io/b:1@" + otherDigest}, "skip: …"},
		{"r.io/b:1@*", []string{"r.io/b:1@" + otherDigest}, "skip: …"},
		{"R.io:443/b:1", []string{"r.io/b:1"}, "skip: …"},
		{"registry*", []string{"b:1"}, "fail: …"},
	} {
		e, _ := withNamedImages(t)
		exception, err := e.CompileException(object(t, `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: x, namespace: shop},
			spec: {policyRefs: [{kind: ImageValidatingPolicy, name: p}], images: ["`+c.listed+`"]}}`))
		if err != nil {
			t.Fatal(err)
		}
		response, _ := admitImages(t, e, compile(t, e, ivpol(signedByA)).WithExceptions(exception), review{object: podRunning(c.images...)})
		wantResult(t, response.Results, c.want)
	}
}

func TestImageValidatingPolicyFetchesSideBySideAndOnce(t *testing.T) {
	e, images := withNamedImages(t)
	r := review{object: podRunning(byDigest("a"), byDigest("a-b"), byDigest("a-c"))}
	arrived, all := make(chan struct{}, 3), make(chan struct{})
	open := sync.OnceFunc(func() { close(all) })
	images.meet = func(context.Context, string) error {
		if arrived <- struct{}{}; len(arrived) == cap(arrived) {
			open()
		}
		select {
		case <-all:
			return nil
		case <-time.After(10 * time.Second):
			return errors.New("the other images were not asked for meanwhile")
		}
	}
	for range 2 {
		wantResult(t, validate(t, e, r, ivpol(signedByA)).Results, holds)
		images.meet = nil
	}
	if images.fetches != 3 {
		t.Errorf("two reviews of three images made %d fetches", images.fetches)
	}
}

func TestARegistryThatHangsExcusesNoOtherImage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, images := withNamedImages(t)
		images.meet = func(ctx context.Context, repository string) error {
			if repository == "r.io/slow" {
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		request := review{object: podRunning(byDigest("slow"), byDigest("b"))}.decode(t, e)
		response, err := e.Validate(ctx, compile(t, e, ivpol(`failurePolicy: Ignore, `+signedByA)), request)
		if err != nil || !response.Denied() || ctx.Err() != nil {
			t.Errorf("got %s, %v; the review's time: %v", describe(response.Results), err, ctx.Err())
		}
	})
}

func TestACachedSignerSparesTheOthersOnlyWhereAnyWillDo(t *testing.T) {
	e, images := withNamedImages(t)
	const count = `verifyImageSignatures(images.containers[0], [attestors.b, attestors.a])`
	for _, c := range []struct {
		expression string
		fetches    int
	}{
		{count + " > 0", 2},
		{count + " > 0", 0},
		{count + " == 1", 1},
	} {
		images.fetches = 0
		wantResult(t, validate(t, e, review{object: podRunning(byDigest("a"))}, ivpol(twoKeys+validating(c.expression))).Results, holds)
		if images.fetches != c.fetches {
			t.Errorf("%s made %d fetches, want %d", c.expression, images.fetches, c.fetches)
		}
	}
}

func TestANewerAttestationCountsAtOnce(t *testing.T) {
	e, images := withNamedImages(t)
	r, clean := review{object: podRunning(byDigest("a"))}, images.statement
	images.statement = `{"predicate": {"critical": 3}}`
	for range 2 {
		wantResult(t, validate(t, e, r, ivpol(scannedByA)).Results, "fail: refused")
	}
	images.statement = clean
	wantResult(t, validate(t, e, r, ivpol(scannedByA)).Results, holds)
}

func TestImageValidatingPolicyFaults(t *testing.T) {
	for policy, want := range map[string]string{
		ivpol(cosignA(`key: {kms: "awskms://key"}`)):                                                       "cosign.key.kms: Forbidden: keys at awskms:// are not supported",
		ivpol(cosignA(fmt.Sprintf(`key: {data: %q}`, keyNamed("a")+keyNamed("b")))):                        "must be exactly one key",
		ivpol(cosignA(`keyless: {identities: []}`)):                                                        "identities: Required",
		ivpol(cosignA(`keyless: {identities: [{}]}`)):                                                      "a subject or an issuer is required",
		ivpol(cosignA(`keyless: {identities: [{subjectRegExp: "("}]}`)):                                    "subjectRegExp: Invalid",
		ivpol(cosignA(`keyless: {identities: [{subject: x}]}, tuf: {root: {path: /root.json}}`)):           "tuf.root.path: Forbidden",
		ivpol(cosignA(`certificate: {cert: {value: nonsense}}`)):                                           "must hold certificates in PEM",
		ivpol(`attestors: [{name: a, notary: {}}]`):                                                        "notary.certs: Required",
		ivpol(signedByA + `attestations: [{name: a}]`):                                                     "exactly one of intoto and referrer",
		ivpol(signedByA + `matchImageReferences: [{glob: "[a"}]`):                                          "matchImageReferences[0].glob: Invalid",
		ivpol(signedByA + `matchConditions: [{name: c, expression: "size(images.containers) > 0"}]`):       "a match condition cannot read images",
		ivpol(signedByA + `images: [{name: x, expression: "[]"}, {name: x, expression: "[]"}]`):            "images[1].name: Duplicate",
		shopIvpol(cosignA(`key: {kms: "k8s://sluice/key"}`)):                                               "only the Secrets of that namespace",
		shopIvpol(signedByA + `credentials: {secrets: [sluice/pull]}`):                                     "only the Secrets of that namespace",
		shopIvpol(signedByA + `credentials: {providers: [amazon]}`):                                        "cannot use Sluice's own logins",
		shopIvpol(cosignA(`key: {kms: "k8s://shop/key"}, source: {PullSecrets: [{name: "sluice/pull"}]}`)): "without a namespace",
	} {
		if _, err := newEngine(t).Compile(object(t, policy)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", policy, err, want)
		}
	}
}

func lookingUp(credentials, key, want string) string {
	return fmt.Sprintf(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
		context: [{name: data, imageRegistry: {reference: "{{ request.object.spec.containers[0].image }}", imageRegistryCredentials: {%s}}}],
		validate: {deny: {conditions: {any: [{key: %q, operator: NotEquals, value: %q}]}}}}]`, credentials, key, want)
}

func TestATenantNeedsTheSecretsThatItsImagePoliciesUse(t *testing.T) {
	for _, policy := range []string{
		shopIvpol(signedByA + `credentials: {secrets: [pull]}`),
		shopIvpol(cosignA(`key: {kms: "k8s://shop/key"}`)),
		shopIvpol(cosignA(`keyless: {identities: [{subject: x}]}, source: {PullSecrets: [{name: pull}]}`)),
		shopPolicy(lookingUp(`secrets: [pull]`, "a", "a")),
	} {
		if got := checkAuthor(t, newTenantCluster(t), "tenant", policy, ""); !strings.Contains(got, "secrets") {
			t.Errorf("%s\ngot %q", policy, got)
		}
	}
	expectTenant(t, shopIvpol(signedByA), "")
}

func TestRegistryLookups(t *testing.T) {
	const passed = "pass: …"
	for name, c := range map[string]struct {
		policy, image, want string
		tenant              bool
	}{
		"an entry": {
			policy: clusterPolicy(lookingUp(``, "{{ data.resolvedImage }} {{ data.identifier }} {{ data.configData.config.User }}", byDigest("a")+" 1 7")), image: "r.io/a:1", want: passed,
		},
		"a label stays text":      {policy: clusterPolicy(lookingUp(``, "{{ length(data.configData.config.Labels.note) }} bytes", "18 bytes")), image: "r.io/a:1", want: passed},
		"an entry without image":  {policy: clusterPolicy(lookingUp(``, "{{ data.image }}", "")), image: "r.io/missing:1", want: "error: …failed to fetch image descriptor: r.io/missing:1, error: not found"},
		"a tenant's entry":        {policy: shopPolicy(lookingUp(`secrets: [pull]`, "{{ data.image }}", "r.io/a:1")), image: "r.io/a:1", want: passed, tenant: true},
		"another's Secret":        {policy: shopPolicy(lookingUp(`secrets: [sluice/pull]`, "{{ data.image }}", "")), image: "r.io/a:1", want: "error: …only the Secrets of that namespace"},
		"metadata":                {policy: vpol(asserting(`image.GetMetadata('r.io/a:1').resolvedImage == 'r.io/a:1@` + servedDigest + `'`)), image: "x", want: holds},
		"a tenant's metadata":     {policy: shopVpol(asserting(`image.getMetadata('redis').repository == 'library/redis'`)), image: "x", want: holds, tenant: true},
		"an outage is no verdict": {policy: vpol(asserting(`image.GetMetadata('r.io/down').tag == '' || true`)), image: "x", want: "error: …unreachable"},
		"a tenant's verification": {policy: shopIvpol(signedByA), image: byDigest("a"), want: holds, tenant: true},
	} {
		t.Run(name, func(t *testing.T) {
			e, images := withNamedImages(t)
			wantResult(t, validate(t, e, review{object: podRunning(c.image)}, c.policy).Results, c.want)
			for _, access := range images.accesses {
				if access.Tenant != c.tenant || c.tenant && slices.ContainsFunc(access.Secrets, func(s engine.SecretName) bool { return s.Namespace != "shop" }) {
					t.Errorf("the registry was asked with %+v", access)
				}
			}
		})
	}
}
