package background

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// rightsPerLook bounds the API calls of a look. Rights take turns.
	rightsPerLook = 4
	// probeTimeout keeps a slow API server from holding up conditions.
	probeTimeout = 5 * time.Second
	// hurries is how many looks in a row hurry work whose lack is met. One may cross
	// an attempt that is under way; after a few, the lack was not the trouble.
	hurries = 3
)

// Surroundings says, from caches, what the cluster has.
type Surroundings interface {
	HasNamespace(name string) bool
	Catalog(ctx context.Context) (*cluster.Catalog, error)
}

// prober finds out when what failed work lacks has arrived, far more cheaply
// than by trying the work.
type prober struct {
	cluster Cluster
	probes  map[lack]*probe
}

type probe struct {
	asked time.Time
	// met counts the looks in a row that found the lack met.
	met     int
	waiting []func()
}

func (p *prober) hurryHealed(ctx context.Context, failures []failure) {
	probes := map[lack]*probe{}
	for _, f := range failures {
		for _, l := range f.lacks {
			if probes[l] == nil {
				probes[l] = &probe{}
				if last := p.probes[l]; last != nil {
					probes[l].asked, probes[l].met = last.asked, last.met
				}
			}
			probes[l].waiting = append(probes[l].waiting, f.hurry)
		}
	}
	p.probes = probes

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	rights := 0
	for _, l := range slices.SortedFunc(maps.Keys(probes), func(a, b lack) int { return probes[a].asked.Compare(probes[b].asked) }) {
		if l.reason == reasonRight {
			if rights++; rights > rightsPerLook {
				continue
			}
		}
		state := probes[l]
		if state.asked = time.Now(); !p.met(ctx, l) {
			state.met = 0
		} else if state.met++; state.met <= hurries {
			for _, hurry := range state.waiting {
				hurry()
			}
		}
	}
}

// met is false when in doubt: the work's own backoff still applies.
func (p *prober) met(ctx context.Context, l lack) bool {
	switch l.reason {
	case reasonNamespace:
		return p.cluster.HasNamespace(l.namespace)
	case reasonKind:
		api, _ := schema.ParseGroupVersion(l.apiVersion) // it was written from one
		if api.Group == "" && api.Version == "*" {
			api.Group = "*"
		}
		catalog, err := p.cluster.Catalog(ctx)
		return err == nil && len(catalog.Resolve(engine.KindSelector{Group: api.Group, Version: api.Version, Kind: l.kind})) > 0
	}
	resource, subresource, _ := strings.Cut(l.resource, "/")
	review, err := p.cluster.Dynamic().Resource(authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews")).Create(ctx,
		&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": authorizationv1.SchemeGroupVersion.String(), "kind": "SelfSubjectAccessReview",
			"spec": map[string]any{"resourceAttributes": map[string]any{
				"verb": l.verb, "group": l.group, "resource": resource, "subresource": subresource, "namespace": l.namespace,
			}},
		}}, metav1.CreateOptions{})
	if err != nil {
		return false
	}
	allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed")
	return allowed
}
