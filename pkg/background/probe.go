package background

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxRightsPerCheck bounds the API calls of one check. Rights take turns.
	maxRightsPerCheck = 4
	// probeTimeout keeps a slow API server from holding up conditions.
	probeTimeout = 5 * time.Second
	// maxEarlyRetries bounds how often failed work is retried ahead of its backoff
	// because a missing kind, namespace or right has appeared. One retry may cross an
	// attempt that is under way. After a few, something else is the trouble.
	maxEarlyRetries = 3
)

// prober finds out when what failed work was missing has appeared, far more
// cheaply than by trying the work.
type prober struct {
	cluster  Cluster
	retryNow func(inventory.Key)
	probes   map[cluster.Missing]probe
}

type probe struct {
	checked time.Time
	// found counts the checks in a row that found the thing.
	found int
}

// check retries the work whose missing dependency is there now.
func (p *prober) check(ctx context.Context, failures []requests.Failure) {
	waiting := map[cluster.Missing][]inventory.Key{}
	probes := map[cluster.Missing]probe{}
	for _, f := range failures {
		for _, missing := range f.Missing {
			waiting[missing] = append(waiting[missing], f.Key)
			probes[missing] = p.probes[missing]
		}
	}
	p.probes = probes

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	rights := 0
	longestAgo := func(a, b cluster.Missing) int { return probes[a].checked.Compare(probes[b].checked) }
	for _, missing := range slices.SortedFunc(maps.Keys(probes), longestAgo) {
		if missing.Right.Verb != "" {
			rights++
			if rights > maxRightsPerCheck {
				continue
			}
		}
		next := probe{checked: time.Now()}
		if p.exists(ctx, missing) {
			next.found = probes[missing].found + 1
		}
		probes[missing] = next
		if next.found > 0 && next.found <= maxEarlyRetries {
			for _, key := range waiting[missing] {
				p.retryNow(key)
			}
		}
	}
}

// exists is false when in doubt: the work's own backoff still applies.
func (p *prober) exists(ctx context.Context, missing cluster.Missing) bool {
	switch kind := missing.Kind; {
	case missing.Namespace != "":
		return p.cluster.HasNamespace(missing.Namespace)
	case kind.Kind != "":
		selector := engine.KindSelector{Group: kind.Group, Version: cmp.Or(kind.Version, "*"), Kind: kind.Kind}
		if kind.Group == "" && kind.Version == "" {
			selector.Group = "*"
		}
		catalog, err := p.cluster.Catalog(ctx)
		return err == nil && len(catalog.Resolve(selector)) > 0
	}
	review, err := p.cluster.May(ctx, missing.Right)
	return err == nil && review.Allowed
}
