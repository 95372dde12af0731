package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/test/bench/workload"
)

const (
	warmUp = time.Second
	// privilegedEvery is how often the Pod breaks the standard.
	privilegedEvery = 10
	// denier is the policy that must be named in each denial.
	denier = "no-privileged"
)

// endpoint is a webhook on loopback, and the process that serves it.
type endpoint struct {
	URL      string
	CABundle []byte
	PID      int
}

// behaviour is what a webhook must do with the reviews.
type behaviour int

const (
	allowsAll behaviour = iota
	deniesPrivileged
	patchesAll
)

// figures describe a webhook under load.
type figures struct {
	perSecond         float64
	cpuPerReview, p99 time.Duration
	peakRSSMiB        uint64
}

// loader sends reviews as the API server does: over HTTP/1.1, on connections that stay open.
type loader struct {
	url                   string
	client                *http.Client
	want                  behaviour
	compliant, privileged workload.Review
	sent                  atomic.Uint32
}

// load keeps every client busy for a time. One wrong answer is an error.
func load(ctx context.Context, to endpoint, want behaviour, duration time.Duration) (figures, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(to.CABundle) {
		return figures{}, errors.New("the webhook's CA bundle holds no certificate")
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: clients}
	defer transport.CloseIdleConnections()
	l := &loader{
		url: to.URL + "?timeout=10s", client: &http.Client{Transport: transport, Timeout: time.Minute}, want: want,
		compliant: workload.NewReview(workload.Pod(2)), privileged: workload.NewReview(workload.PrivilegedPod(2)),
	}
	if _, err := l.run(ctx, warmUp); err != nil {
		return figures{}, err
	}
	var latencies []time.Duration
	start := time.Now()
	used, err := usageDuring(to.PID, func() (err error) {
		latencies, err = l.run(ctx, duration)
		return err
	})
	if err != nil {
		return figures{}, err
	}
	return figures{
		perSecond:    float64(len(latencies)) / time.Since(start).Seconds(),
		cpuPerReview: used.cpu / time.Duration(len(latencies)),
		p99:          percentile(latencies, 99),
		peakRSSMiB:   used.peakRSSMiB,
	}, nil
}

func (l *loader) run(ctx context.Context, duration time.Duration) ([]time.Duration, error) {
	var latencies [clients][]time.Duration
	start := time.Now()
	err := inParallel(ctx, clients, func(ctx context.Context, i int) error {
		for time.Since(start) < duration {
			latency, err := l.review(ctx, l.sent.Add(1))
			if err != nil {
				return err
			}
			latencies[i] = append(latencies[i], latency)
		}
		return nil
	})
	return slices.Concat(latencies[:]...), err
}

func (l *loader) review(ctx context.Context, n uint32) (time.Duration, error) {
	review, privileged := l.compliant, n%privilegedEvery == 0
	if privileged {
		review = l.privileged
	}
	body, uid := review.Numbered(n)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")

	start := time.Now()
	response, err := l.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	latency := time.Since(start)
	if err == nil && !l.want.holds(answer, uid, privileged) {
		err = fmt.Errorf("wrong answer to review %s (privileged: %t): %s %.1000s", uid, privileged, response.Status, answer)
	}
	return latency, err
}

func (b behaviour) holds(answer []byte, uid string, privileged bool) bool {
	var review admissionv1.AdmissionReview
	if json.Unmarshal(answer, &review) != nil || review.Response == nil || string(review.Response.UID) != uid {
		return false
	}
	got := review.Response
	if b == deniesPrivileged && privileged {
		return !got.Allowed && got.Result != nil && strings.Contains(got.Result.Message, denier)
	}
	return got.Allowed && len(got.Warnings) == 0 && (len(got.Patch) > 0) == (b == patchesAll)
}

// percentile sorts its samples, of which there must be some.
func percentile(samples []time.Duration, p int) time.Duration {
	slices.Sort(samples)
	return samples[(len(samples)-1)*p/100]
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func milliseconds(d time.Duration) float64 { return ratio(d, time.Millisecond) }
