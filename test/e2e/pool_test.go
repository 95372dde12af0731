package e2e

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"testing"

	"sluice.dev/sluice/test/localcluster"
)

// maxClusters bounds the control planes on a machine with many cores, where
// -parallel does not. Each takes up to 1 GiB.
const maxClusters = 4

// oneThread spares control planes that share the cores from handing work between threads,
// which takes about a seventh of their CPU.
const oneThread = "GOMAXPROCS=1"

var clusters = &pool{loans: make(chan struct{}, maxClusters)}

// pool holds control planes with deploy/ installed. Tests mostly wait, so
// several control planes finish sooner than one, even on two cores.
type pool struct {
	loans chan struct{}

	mu   sync.Mutex
	idle []*baseline
}

// lend gives a test the sole use of a control plane until it ends. Which one it
// gets is chance, so each is lent only in the state of a new installation.
func (p *pool) lend(t *testing.T) *localcluster.Cluster {
	t.Helper()
	p.loans <- struct{}{}
	t.Cleanup(func() { <-p.loans })

	b := p.takeIdle()
	if b == nil {
		var err error
		if b, err = startInstalled(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() {
		if !t.Failed() {
			err := b.restore(context.WithoutCancel(t.Context()))
			if err == nil {
				p.putIdle(b)
				return
			}
			t.Logf("The control plane is not lent again: %v", err)
		}
		if err := b.cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return b.cluster
}

func startInstalled(ctx context.Context) (*baseline, error) {
	c, err := localcluster.Start(ctx, io.Discard, oneThread)
	if err != nil {
		return nil, err
	}
	// A client-side apply, which the tour makes, would double each CRD with an annotation that every test then reads.
	if err := c.Install(ctx, filepath.Join(repoRoot, "deploy"), "--server-side"); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	b, err := recordBaseline(ctx, c)
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return b, nil
}

func (p *pool) putIdle(b *baseline) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, b)
}

func (p *pool) takeIdle() *baseline {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	b := p.idle[0]
	p.idle = p.idle[1:]
	return b
}

// stop stops the control planes, once every test has ended.
func (p *pool) stop() (err error) {
	for _, b := range p.idle {
		err = errors.Join(err, b.cluster.Stop())
	}
	return err
}
