package e2e

import (
	"errors"
	"io"
	"path/filepath"
	"sync"
	"testing"

	"sluice.dev/sluice/internal/localcluster"
)

// maxClusters bounds the control planes on a machine with many cores, where
// -parallel does not. Each takes about 500 MiB.
const maxClusters = 4

var clusters = &pool{loans: make(chan struct{}, maxClusters)}

// pool holds control planes with deploy/ installed. Tests mostly wait, so
// several control planes finish sooner than one, even on two cores.
type pool struct {
	loans chan struct{}

	mu   sync.Mutex
	idle []*localcluster.Cluster
}

// lend gives a test the sole use of a control plane until it ends.
func (p *pool) lend(t *testing.T) *localcluster.Cluster {
	t.Helper()
	p.loans <- struct{}{}
	t.Cleanup(func() { <-p.loans })

	c := p.takeIdle()
	if c == nil {
		var err error
		if c, err = localcluster.Start(t.Context(), io.Discard); err != nil {
			t.Fatal(err)
		}
		if err := c.Install(t.Context(), filepath.Join(repoRoot, "deploy")); err != nil {
			t.Fatal(errors.Join(err, c.Stop()))
		}
	}
	t.Cleanup(func() {
		// What a failed test left behind must not fail the next.
		if t.Failed() {
			if err := c.Stop(); err != nil {
				t.Error(err)
			}
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, c)
	})
	return c
}

func (p *pool) takeIdle() *localcluster.Cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	c := p.idle[0]
	p.idle = p.idle[1:]
	return c
}

// stop stops the control planes, once every test has ended.
func (p *pool) stop() (err error) {
	for _, c := range p.idle {
		err = errors.Join(err, c.Stop())
	}
	return err
}
