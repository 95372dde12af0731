package registry

import (
	"context"
	"slices"
	"sync"
)

const (
	// maxLargeFetches bounds the fetches that read large attestations at one time, and
	// with them the memory that registries can fill. Other fetches do not wait for them.
	maxLargeFetches = 4
	// maxLargePerHost leaves room for the other registries while one hangs.
	maxLargePerHost = 2
)

// largeFetches is a semaphore of which no registry can take all. Its zero value is ready for use.
type largeFetches struct {
	mu sync.Mutex
	// hosts has one element for each fetch that is running.
	hosts []string
	// released is closed when one of them ends.
	released chan struct{}
}

func (l *largeFetches) acquire(ctx context.Context, host string) error {
	for {
		acquired, released := l.tryAcquire(host)
		if acquired {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *largeFetches) tryAcquire(host string) (acquired bool, released <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released == nil {
		l.released = make(chan struct{})
	}
	ofHost := 0
	for _, running := range l.hosts {
		if running == host {
			ofHost++
		}
	}
	if len(l.hosts) == maxLargeFetches || ofHost == maxLargePerHost {
		return false, l.released
	}
	l.hosts = append(l.hosts, host)
	return true, nil
}

func (l *largeFetches) release(host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.hosts, host)
	l.hosts = slices.Delete(l.hosts, i, i+1)
	close(l.released)
	l.released = make(chan struct{})
}
