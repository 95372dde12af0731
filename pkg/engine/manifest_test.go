package engine_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// blobChecker takes a signature for good if it is the key followed by the blob. It has no log.
// In a keyless signature, the subject stands in place of the key.
type blobChecker struct{ engine.Images }

func (blobChecker) VerifyBlob(_ context.Context, attestor engine.Attestor, blob []byte, signature engine.BlobSignature) (engine.Signer, error) {
	switch {
	case attestor.Keyless:
		return engine.Signer{Subjects: []string{strings.TrimSuffix(string(signature.Signature), string(blob))}, Issuer: "https://id"}, nil
	case string(signature.Signature) != attestor.PublicKey+attestor.Certificate+string(blob):
		return engine.Signer{}, errors.New("invalid signature")
	case !attestor.IgnoreLog:
		return engine.Signer{}, fmt.Errorf("the log is %w", engine.ErrUnreachable)
	}
	return engine.Signer{}, nil
}

func manifestKey(name string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: []byte(name)}))
}

func manifestEntry(name string) string {
	return fmt.Sprintf("{keys: {publicKeys: %q}}", manifestKey(name))
}

// gzipped and tarball write to memory, which cannot fail.
func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

func tarball(files ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i, file := range files {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprintf("%d.yaml", i), Size: int64(len(file))})
		_, _ = w.Write([]byte(file))
	}
	_ = w.Close()
	return gzipped(out.String())
}

// signedBy returns the annotations of a blob that has been signed with some keys.
func signedBy(blob string, keys ...string) string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	annotations := fmt.Sprintf("cosign.sigstore.dev/message: %q", encode(gzipped(blob)))
	for i, key := range keys {
		suffix := strings.TrimSuffix(fmt.Sprintf("_%d", i), "_0")
		annotations += fmt.Sprintf(", cosign.sigstore.dev/signature%s: %q", suffix, encode(key+blob))
	}
	return "annotations: {" + annotations + "}"
}

func expectManifest(t *testing.T, manifests string, r review, want string) {
	t.Helper()
	e := engine.New(newCluster(t), engine.Options{Images: blobChecker{}})
	policy := clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap, Secret, Pod, Deployment]}}]},
		validate: {failureAction: Enforce, manifests: {` + manifests + `}}}]`)
	got := describe(validate(t, e, r, policy).Results)
	status, text, _ := strings.Cut(want, ": ")
	if !strings.HasPrefix(got, status) || !strings.Contains(got, text) || (got == "") != (want == "") {
		t.Errorf("got  %.600s\nwant %s", got, want)
	}
}

func TestManifestSignatures(t *testing.T) {
	a, b := manifestKey("a"), manifestKey("b")
	written := `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart}, data: {mode: safe}}`
	other := strings.Replace(written, "cart", "till", 1)
	const keyless = `entries: [{keyless: {subject: ci, issuer: "https://id", rekor: {url: "https://log.test"}}}]`
	one, both := "entries: ["+manifestEntry("a")+"]", "entries: ["+manifestEntry("a")+", "+manifestEntry("b")+"]"
	for name, test := range map[string]struct{ set, annotations, want string }{
		"YAML":                  {one, signedBy(written, a), "pass: manifest verification succeeded"},
		"among other documents": {one, signedBy(other+"\r\n---\r\n# none\r\n---\r\n"+written, a), "pass"},
		"in an archive":         {one, signedBy(tarball(other, written), a), "pass"},
		"by a certificate":      {"entries: [{certificates: {cert: -c-}}]", signedBy(written, "-c-"), "pass"},
		"keyless":               {keyless, signedBy(written, "eve", "ci"), "pass"},
		"by another identity":   {keyless, signedBy(written, "eve"), "fail: subject mismatch: expected ci, received eve"},
		"by both":               {both, signedBy(written, b, a), "pass: verifiedCount 2"},
		"by one of two":         {both, signedBy(written, a, a), "fail: verifiedCount 1; requiredCount 2; message .attestors[0].entries[1].keys"},
		"one will do":           {"count: 1, " + both, signedBy(written, b), "pass"},
		"by another key":        {one, signedBy(written, b), "fail: failed to verify signature: invalid signature"},
		"no signature":          {one, signedBy(written), "fail: no signatures found"},
		"no message":            {one, "", "fail: .attestors[0].entries[0].keys: YAML manifest not found for this resource: message not found"},
		"another object's":      {one, signedBy(other, a), "fail: holds no object of this kind and name"},
		"not base64":            {one, "annotations: {cosign.sigstore.dev/message: '*'}", "fail: annotation cosign.sigstore.dev/message: illegal base64"},
		"not gzip":              {one, "annotations: {cosign.sigstore.dev/message: AAAA}", "fail: annotation cosign.sigstore.dev/message"},
		"not YAML":              {one, signedBy("{", a), "fail: the signed manifest cannot be read"},
		"too large":             {one, signedBy(strings.Repeat(" ", 4<<20)), "fail: larger than the limit of 3072 KiB"},
		"too large an archive":  {one, signedBy(tarball(strings.Repeat(" ", 4<<20)), a), "fail: larger than the limit of 3072 KiB"},
		"too many signatures":   {one, signedBy(written, make([]string, 17)...), "fail: more signatures than the limit of 16"},
		"an annotation is asked for": {
			fmt.Sprintf("entries: [{annotations: {env: prod}, keys: {publicKeys: %q}}]", a), signedBy(written, a), "fail: required annotations"},
		"a log is asked for, and is down": {
			fmt.Sprintf("entries: [{keys: {publicKeys: %q, rekor: {url: 'https://log.test'}}}]", a), signedBy(written, a), "error: the log is unreachable"},
	} {
		t.Run(name, func(t *testing.T) {
			expectManifest(t, "attestors: [{"+test.set+"}]", review{object: configMap(test.annotations, "mode: safe")}, test.want)
		})
	}
}

func TestManifestComparison(t *testing.T) {
	const (
		app   = `{name: app, image: "app:1"}`
		token = `{name: kube-api-access-x, projected: {defaultMode: 420, sources: [{serviceAccountToken: {expirationSeconds: 3607, path: token}},
			{configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}},
			{downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}}]}}`
		admitted = `containers: [{name: app, image: "app:1", imagePullPolicy: IfNotPresent, resources: {},
			volumeMounts: [{name: kube-api-access-x, readOnly: true, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}],
			volumes: [` + token + `], serviceAccountName: default, restartPolicy: Always, securityContext: {},
			tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]`
	)
	withApp := func(more string) string { return "spec: {containers: [" + app + "], " + more + "}" }
	for name, test := range map[string]struct{ kind, signed, actual, want string }{
		"changed": {"ConfigMap", "data: {mode: safe}", "data: {mode: open}",
			`fail: diff found; {"items":[{"key":"data.mode","values":{"after":"open","before":"safe"}}]}`},
		"added":                       {"ConfigMap", "", "data: {mode: open}", `fail: "data.mode"`},
		"removed":                     {"ConfigMap", "data: {mode: safe}", "", `fail: "data.mode"`},
		"ignored":                     {"ConfigMap", "data: {note: a}", "data: {note: b}", "pass"},
		"named like an ignored field": {"ConfigMap", "", "data: {notes: b}", `fail: "data.notes"`},
		"ignored in another kind":     {"Secret", "data: {note: YQ==}", "data: {note: Yg==}", `fail: {"items":[{"key":"data.note"}]}`},
		"a Secret's text":             {"Secret", "stringData: {a: a}", "data: {a: YQ==}, type: Opaque", "pass"},
		"what Kubernetes adds":        {"Pod", withApp(""), "spec: {" + admitted + "}", "pass"},
		"a token that was declined":   {"Pod", withApp("automountServiceAccountToken: false"), "spec: {automountServiceAccountToken: false, " + admitted + "}", `fail: volumeMounts`},
		"the server's spelling": {"Pod", `spec: {hostPID: false, containers: [{name: app, image: app, resources: {limits: {cpu: 0.5}}}]}`,
			`spec: {containers: [{name: app, image: "docker.io/library/app:latest", resources: {limits: {cpu: 500m}}}]}`, "pass"},
		"another image":            {"Pod", withApp(""), `spec: {containers: [{name: app, image: "app:2"}]}`, `fail: "spec.containers.0.image"`},
		"another container":        {"Pod", withApp(""), "spec: {containers: [" + app + ", {name: more}]}", `fail: "spec.containers.1.name"`},
		"another account":          {"Pod", withApp(""), withApp("serviceAccountName: admin"), `fail: "spec.serviceAccountName"`},
		"a default against a word": {"Pod", withApp("restartPolicy: Never"), withApp("restartPolicy: Always"), `fail: "spec.restartPolicy"`},
		"a false that is dropped":  {"Pod", withApp("automountServiceAccountToken: false"), withApp(""), `fail: "spec.automountServiceAccountToken"`},
		"a toleration":             {"Pod", withApp(""), withApp("tolerations: [{operator: Exists}]"), `fail: "spec.tolerations.0.operator"`},
		"a volume like the token":  {"Pod", withApp(""), withApp("volumes: [{name: kube-api-access-x, projected: {sources: [{secret: {name: s}}]}}]"), `fail: "spec.volumes.0.name"`},
		"a chosen node":            {"Pod", withApp(""), withApp("nodeName: a"), `fail: "spec.nodeName"`},
		"a scheduled Pod":          {"Pod", withApp(""), withApp("nodeName: a") + ", status: {conditions: [{type: PodScheduled}]}", "pass"},
		"an empty object":          {"Pod", withApp(""), withApp("affinity: {}"), `fail: "spec.affinity"`},
	} {
		t.Run(name, func(t *testing.T) {
			head := "{apiVersion: v1, kind: " + test.kind + ", metadata: {name: cart, "
			actual := head + "namespace: shop, uid: u1, " + signedBy(head+"}, "+test.signed+"}", manifestKey("a")) + "}, " + test.actual + "}"
			manifests := "attestors: [{entries: [" + manifestEntry("a") + "]}], ignoreFields: [{objects: [{kind: Config*}], fields: [data.note]}]"
			expectManifest(t, manifests, review{object: actual}, test.want)
		})
	}
}

func TestManifestRequests(t *testing.T) {
	signedFor := func(namespace string) string {
		written := `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: ` + namespace + `}, data: {mode: safe}}`
		return configMap(signedBy(written, manifestKey("a")), "mode: safe")
	}
	unsigned := configMap("", "mode: safe")
	for name, test := range map[string]struct {
		review review
		want   string
	}{
		"signed for this namespace":           {review{object: signedFor("shop")}, "pass"},
		"signed for another":                  {review{object: signedFor("test")}, `fail: "metadata.namespace"`},
		"the signature is removed":            {review{old: signedFor("shop"), object: unsigned}, "fail: message not found"},
		"an older object is edited":           {review{old: unsigned, object: configMap("", "mode: open")}, "fail: message not found"},
		"an older object loses its finalizer": {review{old: configMap("finalizers: [a/b]", "mode: safe"), object: unsigned}, "skip"},
		"a deletion":                          {review{old: unsigned}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			expectManifest(t, "attestors: [{entries: ["+manifestEntry("a")+"]}]", test.review, test.want)
		})
	}
}

func TestManifestFaults(t *testing.T) {
	for manifests, want := range map[string]string{
		``:                       "manifests.attestors: Required value",
		`dryRun: {enable: true}`: "manifests.dryRun.enable: Forbidden: Sluice does not support",
		`attestors: [{entries: [{repository: r, certificates: {cert: c}}]}]`: "entries[0].repository: Forbidden: Sluice does not support",
		`attestors: [{entries: [{keys: {kms: "awskms://k"}}]}]`:              "keys.kms: Forbidden",
	} {
		_, err := newEngine(t).Compile(object(t, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, validate: {manifests: {`+manifests+`}}}]`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", manifests, err, want)
		}
	}
}
