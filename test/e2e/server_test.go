package e2e

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/test/localcluster"
)

const serverPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owners}
spec:
  emitWarning: true
  rules:
    - name: need-owner
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: ["$NS*", kube-public, sluice]}}]}
      validate:
        failureAction: Enforce
        message: Set an owner.
        pattern: {metadata: {labels: {owner: "?*"}}}
    - name: want-tier
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: ["$NS*"]}}]}
      validate:
        failureAction: Audit
        message: "Set\na tier."
        pattern: {metadata: {labels: {tier: "?*"}}}
`

const serverReview = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"42","operation":"CREATE",
"kind":{"version":"v1","kind":"ConfigMap"},"name":"a","namespace":"shop","object":{"metadata":{"name":"a"}}}}`

// reviewConn is one connection to a webhook, on which a test writes HTTP itself.
type reviewConn struct {
	*tls.Conn
	e       *env
	replies *bufio.Reader
	// prefix is the secret start of the registered paths.
	prefix string
}

// webhookTLS trusts only the CA in Sluice's Secret.
func webhookTLS(e *env) *tls.Config {
	e.t.Helper()
	secret, err := e.Client.CoreV1().Secrets(localcluster.Namespace).Get(e.ctx, "sluice-tls", metav1.GetOptions{})
	e.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	return &tls.Config{RootCAs: roots}
}

func dialWebhook(e *env, w *localcluster.Webhook) reviewConn {
	e.t.Helper()
	prefix := e.secretPrefix()
	conn, err := tls.Dial("tcp", strings.TrimPrefix(w.URL, "https://"), webhookTLS(e))
	e.must(err)
	e.t.Cleanup(func() { _ = conn.Close() })
	return reviewConn{conn, e, bufio.NewReader(conn), prefix}
}

// post calls a route as the API server does.
func (c reviewConn) post(route string, length int, rest string) {
	c.e.t.Helper()
	c.postAt(c.prefix+route, length, rest)
}

// postAt declares a body of length bytes, and sends rest after the headers.
func (c reviewConn) postAt(path string, length int, rest string) {
	c.e.t.Helper()
	_, err := fmt.Fprintf(c, "POST %s HTTP/1.1\r\nHost: sluice\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s", path, length, rest)
	c.e.must(err)
}

func (c reviewConn) expect(status int, text string) *http.Response {
	c.e.t.Helper()
	response, err := http.ReadResponse(c.replies, nil)
	c.e.must(err)
	body, err := io.ReadAll(response.Body)
	c.e.must(errors.Join(err, response.Body.Close()))
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		c.e.t.Errorf("got %d %q, want %d %q", response.StatusCode, body, status, text)
	}
	return response
}

func TestServerSurvivesBadBodies(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	for body, want := range map[string]string{
		"":                "the body is empty",
		serverReview[:60]: "invalid AdmissionReview",
		strings.Replace(serverReview, `"42"`, "42", 1):          "request.uid must be of type string",
		strings.Replace(serverReview, "io/v1", "io/v1beta1", 1): "apiVersion must be admission.k8s.io/v1",
	} {
		conn := dialWebhook(e, w)
		conn.post("/validate/fail", len(body), "\r\n"+body)
		conn.expect(http.StatusBadRequest, want)
	}

	conn := dialWebhook(e, w)
	conn.post("/validate/fail", 26<<20, "\r\n") // refused before any of it is sent
	conn.expect(http.StatusRequestEntityTooLarge, "larger than the limit of 26214400 bytes")

	conn = dialWebhook(e, w)
	conn.post("/validate/fail", 100, "\r\n{")
	e.must(conn.CloseWrite())
	conn.expect(http.StatusBadRequest, "the body ended after 1 of 100 bytes")

	conn = dialWebhook(e, w)
	for _, path := range []string{"/validate/fail", "/mutate/ignore", "/validate/fail/a-deleted-policy"} {
		conn.post(path, len(serverReview), "\r\n"+serverReview)
		conn.expect(http.StatusOK, `"uid":"42","allowed":true`)
	}
}

func TestServerEnforcesAndAudits(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--resource-filters=[ConfigMap,*,scratch-*] [*/*,kube-public,*]", "--exclude-usernames=robot")
	e.applyPolicy(serverPolicy)
	logBefore, err := os.ReadFile(w.LogPath)
	e.must(err)

	for _, test := range []struct {
		name, namespace, labels, user string
		denial, warning               string
	}{
		{name: "good", labels: `"owner":"ana","tier":"web"`},
		{name: "audited", labels: `"owner":"ana"`, warning: "policy owners.want-tier: validation error: Set a tier. rule want-tier failed at path /metadata/labels/tier/"},
		{name: "denied", labels: `"tier":"web"`, denial: "resource ConfigMap/" + e.ns + "/denied was blocked due to the following policies \n\n" +
			"owners:\n  need-owner: 'validation error: Set an owner. rule need-owner failed at path /metadata/labels/owner/'\n"},
		{name: "scratch-1"},
		{name: "filtered", namespace: "kube-public"},
		{name: "own", namespace: localcluster.Namespace},
		{name: "excluded", user: "robot"},
	} {
		request := e.Client.CoreV1().RESTClient().Post().Namespace(cmp.Or(test.namespace, e.ns)).Resource("configmaps").
			Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").
			Body(fmt.Appendf(nil, `{"metadata":{"name":%q,"labels":{%s}}}`, test.name, test.labels))
		if test.user != "" {
			request.SetHeader("Impersonate-User", test.user).SetHeader("Impersonate-Group", "system:masters")
		}
		result := request.Do(e.ctx)
		if err := result.Error(); (err != nil) != (test.denial != "") || err != nil && !strings.HasSuffix(err.Error(), test.denial) {
			t.Errorf("%s: got the error %v, want %q", test.name, err, test.denial)
		}
		var warnings string
		for _, warning := range result.Warnings() {
			warnings += warning.Text
		}
		if warnings != test.warning {
			t.Errorf("%s: got the warnings %q, want %q", test.name, warnings, test.warning)
		}
	}

	logAfter, err := os.ReadFile(w.LogPath)
	e.must(err)
	if added := string(logAfter[len(logBefore):]); strings.Contains(added, `"uid"`) {
		t.Errorf("ordinary reviews were logged:\n%s", added)
	}
}

func TestServerRefusesAnInvalidPolicy(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(serverPolicy) // once it is Ready, the webhooks are registered
	_, err := e.tryApply(strings.Replace(serverPolicy, "Set an owner.", `"{{ request.object.[ }}"`, 1))
	if err == nil || !strings.Contains(err.Error(), "denied the request") || !strings.Contains(err.Error(), "spec.rules[0].validate.message") {
		t.Errorf("got %v, want a denial that names the field", err)
	}
}

func TestServerDrainsOnSIGTERM(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--shutdown-delay=3s", "--read-timeout=1m", "--write-timeout=1m")
	slow := dialWebhook(e, w)
	slow.post("/validate/fail", len(serverReview), "Expect: 100-continue\r\n\r\n")
	slow.expect(http.StatusContinue, "") // the handler is reading the body
	late := dialWebhook(e, w)

	stopped := make(chan error, 1)
	go func() { stopped <- w.Stop() }()
	defer func() { e.must(<-stopped) }()
	e.eventually(func() error {
		if err := w.Ready(e.ctx); err == nil || !strings.Contains(err.Error(), "503") {
			return fmt.Errorf("readiness is %w, want a 503", err)
		}
		return nil
	})
	late.post("/validate/fail", len(serverReview), "\r\n"+serverReview)
	if !late.expect(http.StatusOK, `"allowed":true`).Close {
		t.Error("an unready replica kept a connection open")
	}

	e.eventually(func() error {
		conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "https://"))
		if err != nil {
			return nil
		}
		return errors.Join(errors.New("the webhook still accepts connections"), conn.Close())
	})
	_, err := io.WriteString(slow, serverReview)
	e.must(err)
	slow.expect(http.StatusOK, `"allowed":true`)
}
