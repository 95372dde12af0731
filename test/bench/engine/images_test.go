//go:build unix

package engine_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/registry"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/bench/workload"
	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/test/signing"
)

const signedPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: signed-images}
spec:
  rules:
    - name: signed
      match: {any: [{resources: {kinds: [Pod]}}]}
      verifyImages:
        - imageReferences: ["*"]
          failureAction: Enforce
          attestors: [{entries: [{keys: {publicKeys: %q, rekor: {ignoreTlog: true}}}]}]
`

// imageReview is the typical Pod, with signed images that are pinned to their digests.
type imageReview struct {
	*review
	server *fakeregistry.Registry
}

func newImageReview(tb testing.TB, cacheTTL time.Duration) imageReview {
	server, key, pod := fakeregistry.Start(tb, fakeregistry.Options{}), signing.NewKey(tb), workload.Pod(2)
	for i, container := range pod.Spec.Containers {
		image := signing.Push(tb, server, container.Name+":v1")
		key.Sign(tb, image, nil)
		pod.Spec.Containers[i].Image = image.Reference()
	}
	policy := new(unstructured.Unstructured)
	if err := yaml.Unmarshal(fmt.Appendf(nil, signedPolicy, key.PublicKey), policy); err != nil {
		tb.Fatal(err)
	}
	options := registry.CommandLineOptions()
	options.Login.Providers, options.CacheTTL = nil, cacheTTL
	images, err := registry.New(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(images.Close)
	r := work{policies: workload.Policies{policy}, object: pod, want: allowed}.prepare(tb)
	r.engine = engine.New(offline.NewCluster(), engine.Options{Images: images})
	r.verify(tb)
	return imageReview{r, server}
}

// admit takes the Pod through both phases, since an image rule runs in each.
func (r imageReview) admit(tb testing.TB) {
	pinning := *r.review
	pinning.want = patched
	if response, err := pinning.run(tb.Context()); err != nil || response.Patch != nil {
		tb.Fatalf("the mutating phase gave %s, %v", response.Patch, err)
	}
	r.verify(tb)
}

// BenchmarkImages compares the CPU time of verifying a Pod's images with that of the
// restricted set. The cold figure includes the registry, which runs in this process.
func BenchmarkImages(b *testing.B) {
	restricted := work{policies: load(b).Restricted, object: workload.Pod(2), want: allowed}.prepare(b)
	for _, c := range []struct {
		name     string
		cacheTTL time.Duration
	}{{"warm", time.Hour}, {"cold", 0}} {
		b.Run(c.name, func(b *testing.B) {
			const baselineReviews = 5000
			start := cpuTime(b)
			for range baselineReviews {
				restricted.verify(b)
			}
			baseline := float64(cpuTime(b)-start) / baselineReviews

			r := newImageReview(b, c.cacheTTL)
			requests := r.server.Requests()
			b.ReportAllocs()
			start = cpuTime(b)
			for b.Loop() {
				r.admit(b)
			}
			b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N)/baseline, "x-restricted")
			b.ReportMetric(float64(r.server.Requests()-requests)/float64(b.N), "requests/op")
		})
	}
}

func TestOnlyAColdImageReviewAsksTheRegistry(t *testing.T) {
	for cacheTTL, wantRequests := range map[time.Duration]bool{time.Hour: false, 0: true} {
		r := newImageReview(t, cacheTTL)
		before := r.server.Requests()
		r.admit(t)
		if made := r.server.Requests() - before; (made > 0) != wantRequests {
			t.Errorf("with a cache of %s, a review made %d requests", cacheTTL, made)
		}
	}
}

// cpuTime returns what all the threads of this process have used.
func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
