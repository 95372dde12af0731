package e2e

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

const overloadPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owners}
spec:
  background: false
  rules:
    - name: need-owner
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      validate:
        failureAction: Enforce
        message: Set an owner.
        pattern: {metadata: {labels: {owner: "?*"}}}
    - name: ask
      match: {any: [{resources: {kinds: [ConfigMap], names: [held, large, slow]}}]}
      context: [{name: reply, apiCall: {service: {url: "$SERVICE/{{ request.name }}"}}}]
      validate:
        failureAction: Enforce
        deny: {conditions: [{key: "{{ reply }}", operator: Equals, value: false}]}
`

// overload sends reviews straight to a webhook, each on a connection of its own.
type overload struct {
	*env
	url string
	tls *tls.Config
}

// review is the creation of a ConfigMap that has no owner. Pad is any JSON.
func (o overload) review(name, pad string) string {
	return fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"42","operation":"CREATE",
"kind":{"version":"v1","kind":"ConfigMap"},"name":%[1]q,"namespace":%[2]q,"object":{"metadata":{"name":%[1]q},"pad":%[3]s}}}`, name, o.ns, pad)
}

// post returns the status and text of the answer, and leaves the connection
// open. It asks again if the server closed it, as a crowded one may.
func (o overload) post(timeout, body string) string {
	transport := &http.Transport{TLSClientConfig: o.tls}
	o.t.Cleanup(transport.CloseIdleConnections)
	var last error
	for range 5 {
		response, err := (&http.Client{Transport: transport, Timeout: time.Minute}).Post(o.url+"/validate/fail?timeout="+timeout, "application/json", strings.NewReader(body))
		if last = err; err == nil {
			text, _ := io.ReadAll(response.Body) // a cut text fails the comparison
			_ = response.Body.Close()
			var refusal metav1.Status
			if response.StatusCode != http.StatusOK && json.Unmarshal(text, &refusal) == nil {
				text = []byte(refusal.Message)
			}
			return fmt.Sprintf("%d %s", response.StatusCode, text)
		}
	}
	return last.Error()
}

const (
	overloadDenial = "Set an owner."
	overloadShed   = "429 overloaded: the limit of "
)

// bodies returns one at each limit and one past it, with a part of its answer.
func (o overload) bodies() map[string]string {
	plain := o.review("a", "0")
	spareBytes := admission.DefaultMaxBodyBytes - len(plain)
	spareValues := engine.DefaultMaxReviewValues - 1 - strings.Count(plain, ",") - strings.Count(plain, "{") - strings.Count(plain, ":")
	const spareDepth = engine.DefaultMaxReviewDepth - 3
	nested := func(n int) string { return o.review("a", strings.Repeat("[", n)+strings.Repeat("]", n)) }
	items := func(n int) string { return o.review("a", "["+strings.Repeat("0,", n-1)+"0]") }
	members := func(n int) string { return o.review("a", "{"+strings.Repeat(`"a":0,`, n-1)+`"a":0}`) }
	fill := func(body string) string { return body + strings.Repeat(" ", admission.DefaultMaxBodyBytes-len(body)) }
	const tooMany = "more than the limit of 2100000 values"
	return map[string]string{
		fill(plain):                    overloadDenial,
		fill(plain) + " ":              "413 the body is larger than the limit of 26214400 bytes",
		nested(spareDepth):             overloadDenial,
		nested(spareDepth + 1):         "nested deeper than 10016 levels",
		items(spareValues):             overloadDenial,
		items(spareValues + 1):         tooMany,
		fill(members(spareValues / 2)): overloadDenial,
		items(spareBytes / 2):          tooMany,
	}
}

func TestOverloadIsShedInBoundedMemory(t *testing.T) {
	const (
		memoryLimit = 256 << 20
		// Ten times this is twice the default limit on connections. The default
		// concurrency would add only handshakes, which are slow under the race detector.
		concurrency = 300
	)
	e := newSerialEnv(t)
	settled := make(chan struct{}, 100*concurrency) // a review is held, or has been answered
	holding, release := context.WithCancel(e.ctx)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			_, _ = w.Write(make([]byte, engine.DefaultMaxRuleBytes+1))
			return
		}
		if r.URL.Path == "/held" {
			settled <- struct{}{}
		}
		<-holding.Done()
		_, _ = io.WriteString(w, "true")
	}))
	defer service.Close()
	defer release()

	// The race detector's shadow memory is several times the heap, and no limit
	// covers it. So the program under test is the one that ships.
	w := e.startProgram(releaseBinary, fmt.Sprint("--memory-limit=", memoryLimit), fmt.Sprint("--max-concurrent-reviews=", concurrency),
		"--http-allowed-hosts="+service.Listener.Addr().String(), "--call-timeout=30s", "--log-burst=1")
	e.applyPolicy(strings.Replace(overloadPolicy, "$SERVICE", service.URL, 1))
	o := overload{e, w.URL + e.secretPrefix(), webhookTLS(e)}
	o.tls.CurvePreferences = []tls.CurveID{tls.CurveP256} // the quickest under the race detector
	expect := func(got string, wanted ...string) {
		for _, want := range wanted {
			if strings.Contains(got, want) {
				return
			}
		}
		t.Errorf("got %.300q, want one of %q", got, wanted)
	}

	stalled := dialWebhook(e, w)
	stalled.post("/validate/fail", 100, "\r\n{")
	wordy := dialWebhook(e, w)
	wordy.post("/validate/fail", 0, "Padding: "+strings.Repeat("a", 16<<10)+"\r\n\r\n")
	wordy.expect(http.StatusRequestHeaderFieldsTooLarge, "")
	expect(o.post("1s", o.review("slow", "0")), "time limit of 500ms ran out")
	expect(o.post("30s", o.review("large", "0")), "larger than --call-max-reply-bytes")

	var clients sync.WaitGroup
	var shed atomic.Int64
	held := o.review("held", `"`+strings.Repeat("a", 16<<10)+`"`)
	for range 10 * concurrency {
		clients.Go(func() {
			got := o.post("30s", held)
			if expect(got, overloadDenial, overloadShed); strings.HasPrefix(got, overloadShed) {
				shed.Add(1)
			}
			settled <- struct{}{}
		})
	}
	for range 10 * concurrency {
		<-settled
	}
	release()
	clients.Wait()
	// The stalled body may have had one place.
	if judged := 10*concurrency - shed.Load(); judged != concurrency && judged != concurrency-1 {
		t.Errorf("%d reviews were in progress at once, want %d", judged, concurrency)
	}

	bodies := o.bodies()
	for body, want := range bodies {
		o.url = w.URL + e.secretPrefix() // The test can outlast a secret.
		expect(o.post("30s", body), want)
	}
	for body, want := range bodies {
		for range 4 {
			clients.Go(func() {
				for range 3 {
					expect(o.post("30s", body), want, overloadShed)
				}
			})
		}
	}
	clients.Wait()
	stalled.expect(http.StatusRequestTimeout, "the body is too slow")

	const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: after, namespace: $NS, labels: {%s: ana}}}`
	_, err := e.tryApply(fmt.Sprintf(configMap, "reader"))
	expect(fmt.Sprint(err), overloadDenial)
	e.apply(fmt.Sprintf(configMap, "owner"))

	e.expectPeakRSS(w, memoryLimit)
}
