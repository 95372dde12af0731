package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestStandaloneRefusesClusterFlags(t *testing.T) {
	declared := new(options).flagSet()
	for _, name := range clusterFlags {
		if declared.Lookup(name) == nil {
			t.Errorf("there is no --%s", name)
		} else if _, err := parseFlags([]string{"--policy-dir=.", "--" + name + "=1"}); err == nil || !strings.HasPrefix(err.Error(), "--"+name+" needs a cluster") {
			t.Errorf("--%s: got %v", name, err)
		}
	}
	if _, err := parseFlags([]string{"--policy-dir="}); err == nil {
		t.Error("an empty --policy-dir falls back on the cluster")
	}
}

func TestStandalone(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	write := func(text string) { must(os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(text), 0o600)) }
	const policy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: a},
spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {failureAction: Enforce, message: %s, deny: {}}}]}}`
	write(fmt.Sprintf(policy, "first"))

	first, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	second, err := net.Listen("tcp", "127.0.0.1:0")
	must(errors.Join(err, first.Close()))
	must(second.Close())
	reviews, health := first.Addr().String(), second.Addr().String()
	o, err := parseFlags([]string{"--policy-dir", dir, "--policy-dir-interval=20ms", "--listen", reviews, "--health-listen", health})
	must(err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- o.mode()(ctx, o) }()
	defer func() { stop(); must(<-done) }()

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	await := func(method, url, want string) {
		t.Helper()
		var got []byte
		if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
"request":{"uid":"1","operation":"CREATE","namespace":"shop","kind":{"version":"v1","kind":"Pod"},"resource":{"version":"v1","resource":"pods"},"object":{}}}`))
			must(err)
			request.Header.Set("Content-Type", "application/json")
			if response, err := client.Do(request); err == nil {
				got, err = io.ReadAll(response.Body)
				must(errors.Join(err, response.Body.Close()))
			}
			return strings.Contains(string(got), want), nil
		}) != nil {
			t.Fatalf("%s answers %s, want %s", url, got, want)
		}
	}
	validate, metrics := "https://"+reviews+"/validate/fail", "http://"+health+"/metrics"
	await(http.MethodGet, "http://"+health+"/readyz", "ok")
	await(http.MethodPost, validate, "r: first")
	write(fmt.Sprintf(policy, "second"))
	await(http.MethodPost, validate, "r: second")
	write("a: [")
	await(http.MethodGet, metrics, `sluice_policies{state="failed"} 1`)
	await(http.MethodPost, validate, "r: second")
	await(http.MethodGet, metrics, `policy="a"`)
}
