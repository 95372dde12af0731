package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/test/signing"
)

// imageEnv is one subtest's use of a cluster, with a namespace and a key of its own.
type imageEnv struct {
	env
	write func(imageRule) (policy, exception string)
	key   signing.Signer
	// public and private are in --http-allowed-hosts, and unlisted is not.
	public, private, unlisted *fakeregistry.Registry
	sigstore                  *signing.Sigstore
	logURL                    string
	// operatorNamespace holds the Secret that --registry-secrets names.
	operatorNamespace string
}

func TestImages(t *testing.T) {
	e := newEnv(t)
	shared := imageEnv{
		public:   fakeregistry.Start(t, fakeregistry.Options{Wrap: withTwoFacedTag}),
		private:  fakeregistry.Start(t, fakeregistry.Options{Username: "robot", Password: "open-sesame"}),
		unlisted: fakeregistry.Start(t, fakeregistry.Options{}),
		sigstore: signing.NewSigstore(t),
	}
	tuf := signing.NewTUF(t, shared.sigstore.TrustedRoot)
	mirror, log := httptest.NewServer(tuf), httptest.NewServer(shared.sigstore.Log)
	defer mirror.Close()
	defer log.Close()
	shared.logURL = log.URL
	tufRoot := filepath.Join(t.TempDir(), "root.json")
	e.must(os.WriteFile(tufRoot, []byte(tuf.Root), 0o600))
	hosts := []string{shared.public.Host, shared.private.Host, mirror.Listener.Addr().String(), log.Listener.Addr().String()}

	e.grant("", "secrets")
	// The empty list of logins keeps out the Docker configuration of whoever runs the test.
	e.startWebhook("--http-allowed-hosts", strings.Join(hosts, ","), "--tuf-mirror", mirror.URL, "--tuf-root-file", tufRoot,
		"--exception-namespace=*", "--registry-secrets", e.ns+"/operators", "--registry-logins=")

	run := func(name string, write func(imageRule) (string, string), test func(*imageEnv)) {
		t.Run(name, func(t *testing.T) {
			sub := shared
			sub.env, sub.write, sub.key = *e, write, signing.NewKey(t)
			sub.t, sub.ns, sub.operatorNamespace = t, e.namespace(nil), e.ns
			sub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $NS}}")
			test(&sub)
		})
	}
	for language, write := range imageLanguages {
		for name, test := range map[string]func(*imageEnv){
			"the image that was verified runs": (*imageEnv).testPinning,
			"every image is looked at":         (*imageEnv).testEveryImage,
			"a later webhook swaps an image":   (*imageEnv).testLaterWebhook,
			"conditions are not cached":        (*imageEnv).testConditions,
			"every constraint is applied":      (*imageEnv).testKeyless,
			"an exemption frees one image":     (*imageEnv).testExemption,
			"Secrets and rotation":             (*imageEnv).testSecrets,
			"outages and bad content":          (*imageEnv).testOutage,
			"a tenant has its own reach":       (*imageEnv).testTenant,
			"a scan":                           (*imageEnv).testScan,
		} {
			run(language+"/"+name, write, test)
		}
	}
	run("a signed manifest", nil, (*imageEnv).testManifest)
}

// withTwoFacedTag serves the tag "two-faced" as the tags "signed" and "unsigned" in turn.
func withTwoFacedTag(registry http.Handler) http.Handler {
	var lookups atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if prefix, found := strings.CutSuffix(request.URL.Path, "/two-faced"); found {
			request.URL.Path = prefix + either(lookups.Add(1)%2 == 0, "/signed", "/unsigned")
		}
		registry.ServeHTTP(w, request)
	})
}

// enforce applies a rule, with the subtest's key unless it names another.
func (e *imageEnv) enforce(rule imageRule) {
	e.t.Helper()
	rule.key = cmp.Or(rule.key, e.key.PublicKey)
	policy, exception := e.write(rule)
	e.applyPolicy(policy)
	if exception != "" {
		e.apply(exception)
	}
}

// tag returns the full name of a tag in the subtest's repository.
func (e *imageEnv) tag(registry *fakeregistry.Registry, tag string) string {
	return registry.Host + "/" + e.ns + ":" + tag
}

// push stores a new image under a tag, has some signers sign it, and returns its name with the tag.
func (e *imageEnv) push(registry *fakeregistry.Registry, tag string, signers ...signing.Signer) (string, signing.Image) {
	image := signing.Push(e.t, registry, e.ns+":"+tag)
	for _, signer := range signers {
		signer.Sign(e.t, image, nil)
	}
	return e.tag(registry, tag), image
}

func podOf(images ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "cart"}}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("app", i), Image: image})
	}
	return pod
}

// try sends a Pod as a dry run, and returns what would be stored.
func (e *imageEnv) try(pod *corev1.Pod) (*corev1.Pod, error) {
	return e.Client.CoreV1().Pods(e.ns).Create(e.ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

func (e *imageEnv) admit(images ...string) error {
	_, err := e.try(podOf(images...))
	return err
}

// denial returns an error unless err is a denial by a policy that has all the texts.
func denial(err error, texts ...string) error {
	for _, text := range append(texts, "denied the request") {
		if err == nil || !strings.Contains(err.Error(), text) {
			return fmt.Errorf("got %v, want a denial with %q", err, text) //nolint:errorlint // It may be nil.
		}
	}
	return nil
}

func (e *imageEnv) mustDeny(err error, texts ...string) {
	e.t.Helper()
	e.must(denial(err, texts...))
}

func (e *imageEnv) testPinning() {
	signed, image := e.push(e.public, "signed", e.key)
	unsigned, other := e.push(e.public, "unsigned")
	foreign, _ := e.push(e.public, "foreign", signing.NewKey(e.t))
	e.enforce(imageRule{})

	pod, err := e.try(podOf(signed))
	e.must(err)
	if got, want := pod.Spec.Containers[0].Image, signed+"@"+image.Digest; got != want {
		e.t.Errorf("the image is %s, want %s", got, want)
	}
	e.mustDeny(e.admit(unsigned), e.ns, "no signatures found")
	e.mustDeny(e.admit(foreign), "no matching signatures")
	e.mustDeny(e.admit(signed + "@" + other.Digest))

	// Annotations that claim a verdict are not believed.
	forged := podOf(other.Reference())
	forged.Annotations = map[string]string{
		"kyverno.io/verify-images":        fmt.Sprintf(`{%q:"pass"}`, other.Reference()),
		"kyverno.io/verify-images-scoped": fmt.Sprintf(`{"version":1,"policies":{"/%s":{"signed":{%q:"pass"}}}}`, e.ns, other.Reference()),
	}
	_, err = e.try(forged)
	e.mustDeny(err)

	admitted := 0
	for range 4 {
		pod, err := e.try(podOf(e.tag(e.public, "two-faced")))
		if err != nil {
			e.mustDeny(err)
			continue
		}
		if admitted++; !strings.HasSuffix(pod.Spec.Containers[0].Image, image.Digest) {
			e.t.Errorf("a tag with two answers was admitted as %s", pod.Spec.Containers[0].Image)
		}
	}
	if admitted != 2 {
		e.t.Errorf("%d of 4 Pods were admitted, want 2: a review must look a tag up once", admitted)
	}

	e.public.Tag(e.t, e.ns+":signed", other.Digest)
	e.mustDeny(e.admit(signed), "no signatures found")
}

func (e *imageEnv) testEveryImage() {
	signed, image := e.push(e.public, "signed", e.key)
	unsigned, _ := e.push(e.public, "unsigned")
	newer, newerImage := e.push(e.public, "newer", e.key)
	e.enforce(imageRule{})

	e.mustDeny(e.admit(signed, unsigned))
	withInit := podOf(signed)
	withInit.Spec.InitContainers = []corev1.Container{{Name: "init", Image: unsigned}}
	_, err := e.try(withInit)
	e.mustDeny(err)

	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: $NS},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: %q}]}}}}`
	_, err = e.tryApply(fmt.Sprintf(deployment, unsigned))
	e.mustDeny(err)
	if stored := fmt.Sprint(e.apply(fmt.Sprintf(deployment, signed))[0].Object["spec"]); !strings.Contains(stored, image.Digest) {
		e.t.Errorf("the template was not pinned: %s", stored)
	}

	pods := e.Client.CoreV1().Pods(e.ns)
	pod, err := pods.Create(e.ctx, podOf(signed), metav1.CreateOptions{})
	e.must(err)
	patch := func(text string, subresource ...string) error {
		patched, err := pods.Patch(e.ctx, "cart", types.StrategicMergePatchType, []byte(text), metav1.PatchOptions{}, subresource...)
		if err == nil {
			pod = patched
		}
		return err
	}
	const (
		update = `{"spec":{"containers":[{"name":"app0","image":%q}]}}`
		debug  = `{"spec":{"ephemeralContainers":[{"name":"debug","image":%q}]}}`
	)
	e.must(patch(`{"metadata":{"labels":{"team":"shop"}}}`))
	e.mustDeny(patch(fmt.Sprintf(update, unsigned)))
	e.must(patch(fmt.Sprintf(update, newer)))
	if got := pod.Spec.Containers[0].Image; got != newer+"@"+newerImage.Digest {
		e.t.Errorf("the updated image is %s", got)
	}
	e.mustDeny(patch(fmt.Sprintf(debug, unsigned), "ephemeralcontainers"))
	e.must(patch(fmt.Sprintf(debug, signed), "ephemeralcontainers"))
	if got := pod.Spec.EphemeralContainers[0].Image; got != signed+"@"+image.Digest {
		e.t.Errorf("the debug container's image is %s", got)
	}
}

func (e *imageEnv) testLaterWebhook() {
	signed, _ := e.push(e.public, "signed", e.key)
	_, unsigned := e.push(e.public, "unsigned")
	e.enforce(imageRule{})
	e.must(e.admit(signed))

	swapper := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			e.t.Error(err)
			return
		}
		patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/containers/0/image","value":%q}]`, unsigned.Reference())
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
		_ = json.NewEncoder(w).Encode(review) // the API server reports an answer that was cut short
	}))
	defer swapper.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: swapper.Certificate().Raw})
	defer e.deleteAll(e.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: zz-$NS}
webhooks:
  - name: swap.example.test
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    sideEffects: None
    admissionReviewVersions: [v1]
`, swapper.URL, base64.StdEncoding.EncodeToString(authority))))
	e.eventually(func() error { return denial(e.admit(signed), unsigned.Digest) })
}

func (e *imageEnv) testConditions() {
	clean, cleanImage := e.push(e.public, "clean")
	flawed, flawedImage := e.push(e.public, "flawed")
	e.key.Attest(e.t, cleanImage, scanType, `{"critical": 0}`)
	e.key.Attest(e.t, flawedImage, scanType, `{"critical": 3}`)
	// Neither a stranger's scan nor that of another image counts.
	signing.NewKey(e.t).Attest(e.t, flawedImage, scanType, `{"critical": 0}`)
	borrowed, borrowedImage := e.push(e.public, "borrowed")
	e.key.Store(e.t, borrowedImage, e.key.Attestation(e.t, cleanImage.Digest, scanType, `{"critical": 0}`))
	signedOnly, _ := e.push(e.public, "signed", e.key)

	e.enforce(imageRule{})
	e.must(e.admit(signedOnly))
	e.enforce(imageRule{clean: true})
	for range 2 {
		e.must(e.admit(clean))
		e.mustDeny(e.admit(flawed))
		e.mustDeny(e.admit(borrowed))
		e.mustDeny(e.admit(signedOnly))
	}
}

func (e *imageEnv) testKeyless() {
	trusted := signing.Identity{Subject: "https://ci.test/acme/shop", Issuer: trustedOIDC, Extensions: map[int]string{5: "acme/shop"}}
	prod := map[string]string{"env": "prod"}
	signer := func(change func(*signing.Identity)) signing.Signer {
		identity := trusted
		change(&identity)
		signer := e.sigstore.CA.Issue(e.t, identity)
		signer.Log = e.sigstore.Log
		return signer
	}
	signedBy := func(tag string, signer signing.Signer) string {
		name, image := e.push(e.public, tag)
		signer.Sign(e.t, image, prod)
		return name
	}
	good := signer(func(*signing.Identity) {})
	stranger := signer(func(id *signing.Identity) { id.Subject = "https://ci.test/other/shop" })
	e.enforce(imageRule{sigstore: e.sigstore, logURL: e.logURL})

	e.must(e.admit(signedBy("good", good)))
	e.mustDeny(e.admit(signedBy("subject", stranger)), "subject mismatch")
	e.mustDeny(e.admit(signedBy("nameless", signer(func(id *signing.Identity) { id.Subject = "" }))))
	e.mustDeny(e.admit(signedBy("issuer", signer(func(id *signing.Identity) { id.Issuer = "https://other.test" }))), "issuer mismatch")
	e.mustDeny(e.admit(signedBy("extension", signer(func(id *signing.Identity) { id.Extensions = nil }))), "extension mismatch")
	e.mustDeny(e.admit(signedBy("sct", signer(func(id *signing.Identity) { id.NoSCT = true }))))
	unlogged := good
	unlogged.Log = nil
	e.mustDeny(e.admit(signedBy("unlogged", unlogged)))

	// The identity is on one signature, and the annotation on another.
	split, image := e.push(e.public, "split", good)
	stranger.Sign(e.t, image, prod)
	e.mustDeny(e.admit(split), "annotations")
}

func (e *imageEnv) testExemption() {
	exempt, _ := e.push(e.public, "exempt")
	signed, _ := e.push(e.public, "signed", e.key)
	unsigned, _ := e.push(e.public, "unsigned")
	e.enforce(imageRule{exempt: exempt + "*"})
	e.eventually(func() error { return e.admit(exempt) })
	e.must(e.admit(exempt, signed))
	e.mustDeny(e.admit(exempt, unsigned))
}

func (e *imageEnv) storePullSecret(namespace, name string) {
	e.t.Helper()
	config := fmt.Sprintf(`{"auths": {%q: {"username": "robot", "password": "open-sesame"}}}`, e.private.Host)
	secret := e.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: %s},
  type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: %q}}`, name, namespace, config))
	e.t.Cleanup(func() { e.deleteAll(secret) })
}

func (e *imageEnv) testSecrets() {
	storeKey := func(key signing.Signer) {
		e.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: $NS}, stringData: {cosign.pub: %q}}`, key.PublicKey))
	}
	next := signing.NewKey(e.t)
	old, _ := e.push(e.private, "old", e.key)
	resigned, _ := e.push(e.private, "new", next)
	storeKey(e.key)
	e.enforce(imageRule{key: "k8s://$NS/key", pullSecret: "$NS/pull"})

	e.mustDeny(e.admit(old), "401")
	e.storePullSecret(e.ns, "pull")
	e.eventually(func() error { return e.admit(old) })
	e.mustDeny(e.admit(resigned))

	storeKey(next)
	e.eventually(func() error { return e.admit(resigned) })
	e.mustDeny(e.admit(old), "no matching signatures")
}

func (e *imageEnv) testOutage() {
	_, known := e.push(e.public, "known", e.key)
	unsigned, _ := e.push(e.public, "unsigned")
	damaged, image := e.push(e.public, "damaged")
	image.Append(e.t, ".sig",
		signing.Layer{MediaType: signing.SimpleSigningType, Content: []byte("{"), Annotations: map[string]string{signing.SignatureAnnotation: "*"}},
		signing.Layer{MediaType: signing.SimpleSigningType, Content: make([]byte, 11<<20), Annotations: map[string]string{signing.SignatureAnnotation: "AAAA"}})
	image.Refer(e.t, signing.BundleType, signing.Layer{MediaType: signing.BundleType, Content: []byte("null")})
	defer e.public.SetDown(false)

	e.enforce(imageRule{})
	e.must(e.admit(known.Reference()))
	e.public.SetDown(true)
	e.must(e.admit(known.Reference())) // from the cache
	e.mustDeny(e.admit(unsigned), "503")

	e.enforce(imageRule{failOpen: true})
	e.must(e.admit(unsigned))
	e.public.SetDown(false)
	e.mustDeny(e.admit(unsigned))
	e.mustDeny(e.admit(damaged))
	e.mustDeny(e.admit(e.tag(e.public, "missing")))

	// An image that cannot be judged does not let an unsigned one in beside it.
	e.private.SetDown(true)
	before, after := e.admit(e.tag(e.private, "any"), unsigned), e.admit(unsigned, e.tag(e.private, "any"))
	e.private.SetDown(false)
	e.mustDeny(before)
	e.mustDeny(after)

	// A registry that hangs delays only the reviews that need it.
	resume, asked, done := e.private.Hang(), e.private.Requests(), make(chan error, 1)
	go func() { done <- e.admit(e.tag(e.private, "any")) }()
	e.eventually(func() error {
		if e.private.Requests() == asked {
			return errors.New("the registry has not been asked")
		}
		return nil
	})
	meanwhile := e.admit(e.tag(e.public, "known"))
	resume()
	e.mustDeny(<-done, "401")
	e.must(meanwhile)
}

func (e *imageEnv) testTenant() {
	private, _ := e.push(e.private, "signed", e.key)
	unlisted, _ := e.push(e.unlisted, "signed", e.key)
	e.storePullSecret(e.operatorNamespace, "operators")

	for _, rule := range []imageRule{
		{tenant: true, key: e.key.PublicKey, pullSecret: e.operatorNamespace + "/operators"},
		{tenant: true, key: "k8s://" + e.operatorNamespace + "/key"},
	} {
		policy, _ := e.write(rule)
		_, err := e.tryApply(policy)
		e.mustDeny(err, "only the Secrets of that namespace")
	}

	// The Secret in --registry-secrets serves a cluster-wide policy. Neither it nor what
	// it has fetched serves a tenant's.
	e.enforce(imageRule{})
	e.eventually(func() error { return e.admit(private) })
	e.enforce(imageRule{tenant: true})
	e.mustDeny(e.admit(private), "401")
	e.storePullSecret(e.ns, "own")
	e.enforce(imageRule{tenant: true, pullSecret: "own"})
	e.must(e.admit(private))

	e.mustDeny(e.admit(unlisted), "--http-allowed-hosts")
	if n := e.unlisted.Requests(); n > 0 {
		e.t.Errorf("a registry on loopback that is not listed had %d requests", n)
	}
}

func (e *imageEnv) testScan() {
	for name, signers := range map[string][]signing.Signer{"signed": {e.key}, "unsigned": nil} {
		_, image := e.push(e.public, name, signers...)
		pod := podOf(image.Reference())
		pod.Name = name
		_, err := e.Client.CoreV1().Pods(e.ns).Create(e.ctx, pod, metav1.CreateOptions{})
		e.must(err)
	}
	e.enforce(imageRule{audit: true})
	e.eventually(func() error {
		var got []string
		for _, report := range e.storedReports() {
			for _, result := range report.Results {
				if result.Policy == e.ns {
					got = append(got, fmt.Sprint(report.Scope.Name, " ", result.Result))
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, []string{"signed pass", "unsigned fail"}) {
			return fmt.Errorf("the results are %q", got)
		}
		return nil
	})
	e.must(e.admit(e.tag(e.public, "unsigned")))
}

// testManifest shows that what a real API server adds to an object is no difference.
func (e *imageEnv) testManifest() {
	e.applyPolicy(fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: signed
      match: {any: [{resources: {kinds: [Pod, Deployment, Service, Secret], namespaces: [$NS]}}]}
      validate: {failureAction: Enforce, manifests: {attestors: [{entries: [{keys: {publicKeys: %q}}]}]}}
`, e.key.PublicKey))
	const spec = `{containers: [{name: app, image: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}, requests: {cpu: 0.5}},
  readinessProbe: {httpGet: {path: /, port: 80}}}]}`
	for _, written := range []string{
		`{apiVersion: v1, kind: Pod, metadata: {name: cart}, spec: ` + spec + `}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: ` + spec + `}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: cart}, spec: {ports: [{port: 80}]}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: cart}, stringData: {a: b}}`,
	} {
		var message bytes.Buffer
		compressor := gzip.NewWriter(&message)
		_, err := compressor.Write([]byte(written))
		e.must(errors.Join(err, compressor.Close()))
		apply := func(by signing.Signer, labels map[string]string) error {
			object := e.decode(written)[0]
			object.SetNamespace(e.ns)
			object.SetLabels(labels)
			object.SetAnnotations(map[string]string{
				"cosign.sigstore.dev/message":   base64.StdEncoding.EncodeToString(message.Bytes()),
				"cosign.sigstore.dev/signature": base64.StdEncoding.EncodeToString(by.SignBlob(e.t, []byte(written)).Signature),
			})
			_, err := e.Apply(e.ctx, object)
			return err
		}
		e.mustDeny(apply(signing.NewKey(e.t), nil), "failed to verify signature")
		e.must(apply(e.key, nil))
		e.mustDeny(apply(e.key, map[string]string{"team": "shop"}), "diff found", "metadata.labels.team")
	}
}
