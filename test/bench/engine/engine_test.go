// Package engine_test benchmarks the engine alone, from a review's bytes to its verdict.
package engine_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/bench/workload"
)

type verdict string

const (
	decoded verdict = "decoded" // and not judged
	allowed verdict = "allowed"
	denied  verdict = "denied"
	patched verdict = "patched"
)

// work is one review, and what must come of it.
type work struct {
	name     string
	policies workload.Policies
	object   workload.Object
	want     verdict
}

// typical is a Pod of two containers, under each set of policies.
func typical(sets *workload.Sets) []work {
	pod, privileged := workload.Pod(2), workload.PrivilegedPod(2)
	return []work{
		{"decode", nil, pod, decoded},
		{"validate", sets.Restricted, pod, allowed},
		{"validate-denied", sets.Restricted, privileged, denied},
		{"validate-tenfold", sets.Tenfold, pod, allowed},
		{"validate-unrelated", sets.Unrelated, pod, allowed},
		{"cel", sets.CEL, pod, allowed},
		{"cel-denied", sets.CEL, privileged, denied},
		{"mutate", sets.Defaults, pod, patched},
	}
}

// growing is each kind of work, on ever larger objects.
func growing(sets *workload.Sets) []work {
	var all []work
	isLoop := func(p *unstructured.Unstructured) bool { return p.GetName() == "mirror-images" }
	for _, w := range []work{
		{"decode", nil, nil, decoded},
		{"validate", sets.Restricted, nil, allowed},
		{"validate-denied", sets.Restricted, nil, denied},
		{"cel", sets.CEL, nil, allowed},
		{"mutate", without(sets.Defaults, isLoop), nil, patched},
	} {
		for _, containers := range []int{2, 20, 200} {
			pod := workload.Pod(containers)
			if w.want == denied {
				pod = workload.PrivilegedPod(containers)
			}
			all = append(all, work{fmt.Sprintf("pod/%s/containers=%d", w.name, containers), w.policies, pod, w.want})
		}
	}
	for _, policy := range slices.Concat(only(sets.Defaults, isLoop), sets.Loops) {
		for _, containers := range []int{2, 100, 1000} {
			name := fmt.Sprintf("loop/%s/containers=%d", policy.GetName(), containers)
			all = append(all, work{name, workload.Policies{policy}, workload.Pod(containers), patched})
		}
	}
	isCEL := func(p *unstructured.Unstructured) bool { return p.GetKind() == "ValidatingPolicy" }
	for _, w := range []work{
		{"decode", nil, nil, decoded},
		{"validate", without(sets.ConfigMaps, isCEL), nil, allowed},
		{"cel", only(sets.ConfigMaps, isCEL), nil, allowed},
		{"mutate", sets.ConfigMaps, nil, patched},
	} {
		for _, kib := range []int{1, 32, 1024} {
			all = append(all, work{fmt.Sprintf("configmap/%s/KiB=%d", w.name, kib), w.policies, workload.ConfigMap(kib << 10), w.want})
		}
	}
	return all
}

func without(policies workload.Policies, drop func(*unstructured.Unstructured) bool) workload.Policies {
	return slices.DeleteFunc(slices.Clone(policies), drop)
}

func only(policies workload.Policies, keep func(*unstructured.Unstructured) bool) workload.Policies {
	return without(policies, func(p *unstructured.Unstructured) bool { return !keep(p) })
}

// BenchmarkReview includes decoding in every figure.
func BenchmarkReview(b *testing.B) { measure(b, typical(load(b))) }

// BenchmarkGrowth shows linear cost as MB/s that do not fall with size.
func BenchmarkGrowth(b *testing.B) { measure(b, growing(load(b))) }

// TestVerdicts keeps the benchmarks runnable, and large objects within the default limits.
func TestVerdicts(t *testing.T) {
	sets := load(t)
	for _, w := range slices.Concat(typical(sets), growing(sets)) {
		t.Run(w.name, func(t *testing.T) { w.prepare(t).verify(t) })
	}
}

func measure(b *testing.B, all []work) {
	for _, w := range all {
		b.Run(w.name, func(b *testing.B) {
			r := w.prepare(b)
			r.verify(b)
			b.ReportAllocs()
			b.SetBytes(int64(len(r.body)))
			ctx := b.Context()
			for b.Loop() {
				response, err := r.run(ctx)
				if err != nil {
					b.Fatal(err)
				}
				response.Release()
			}
		})
	}
}

func load(tb testing.TB) *workload.Sets {
	sets, err := workload.Load("../../../examples")
	if err != nil {
		tb.Fatal(err)
	}
	return sets
}

// review is work that is ready to run.
type review struct {
	engine *engine.Engine
	set    *engine.Set
	body   string
	want   verdict
}

func (w work) prepare(tb testing.TB) *review {
	e := engine.New(offline.NewCluster(), engine.Options{})
	var programs []*engine.Program
	for _, policy := range w.policies {
		program, err := e.Compile(policy)
		if err != nil {
			tb.Fatalf("%s: %v", policy.GetName(), err)
		}
		programs = append(programs, program)
	}
	body, _ := workload.NewReview(w.object).Numbered(1)
	return &review{e, engine.NewSet(programs...), string(body), w.want}
}

func (r *review) run(ctx context.Context) (engine.Response, error) {
	request, err := r.engine.DecodeReview(r.body)
	if err != nil {
		return engine.Response{}, err
	}
	defer request.Release()
	switch r.want {
	case decoded:
		return engine.Response{}, nil
	case patched:
		return r.engine.Mutate(ctx, r.set, request)
	default:
		return r.engine.Validate(ctx, r.set, request)
	}
}

// verify fails unless the verdict is right, and comes of rules that all ran to their end.
func (r *review) verify(tb testing.TB) {
	response, err := r.run(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	for _, result := range response.Results {
		if result.Status != engine.Pass && result.Status != engine.Fail {
			tb.Fatalf("rule %s of %s neither passed nor failed: %s", result.Rule.Name, result.Rule.Program.Key, result.Message)
		}
	}
	got := decoded
	switch {
	case response.Denied():
		got = denied
	case response.Patch != nil:
		got = patched
	case len(response.Results) > 0:
		got = allowed
	}
	if got != r.want {
		tb.Fatalf("the review was %s, want %s. %s", got, r.want, response.Denial)
	}
}
