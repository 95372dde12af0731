package replica

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"sluice.dev/sluice/internal/cluster"
)

var (
	errNotRenewed = errors.New("the Lease was not renewed within --leader-renew-deadline")
	errTaken      = errors.New("the Lease was taken away")
)

// leaderLock wraps the lock of one period of leadership, and knows when it is lost.
// client-go's elector does not: it leads on until its deadline, even after it has read
// that another replica holds the Lease.
type leaderLock struct {
	resourcelock.Interface
	// limit is how long a renewal is good for.
	limit time.Duration
	// lost ends, with the reason as its cause, when the Lease can no longer be relied on.
	lost context.Context
	lose context.CancelCauseFunc

	mu sync.Mutex
	// until is zero before the Lease is won.
	until time.Time
}

func newLeaderLock(lock resourcelock.Interface, limit time.Duration) *leaderLock {
	l := &leaderLock{Interface: lock, limit: limit}
	l.lost, l.lose = context.WithCancelCause(context.Background())
	return l
}

func (l *leaderLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() && !l.deadline().IsZero() {
		l.lose(errTaken)
	}
	return record, raw, err
}

func (l *leaderLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Create(ctx, record) })
}

func (l *leaderLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Update(ctx, record) })
}

// renew makes a write of the Lease, and moves the deadline. It counts from before the
// write, since the other replicas may see that long before its reply comes.
func (l *leaderLock) renew(write func() error) error {
	sent := time.Now()
	if err := write(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = sent.Add(l.limit)
	return nil
}

func (l *leaderLock) deadline() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.until
}

// check returns why the Lease is lost, or nil. It reads the clock itself: a
// process that wakes from a freeze may get here before any timer fires.
func (l *leaderLock) check() error {
	if !time.Now().Before(l.deadline()) {
		l.lose(errNotRenewed)
	}
	return context.Cause(l.lost)
}

// waitForExpiry returns once the Lease is lost.
func (l *leaderLock) waitForExpiry() {
	for l.check() == nil {
		select {
		case <-l.lost.Done():
		case <-time.After(time.Until(l.deadline())):
		}
	}
}

// watch notices at once, rather than at the next renewal, that the Lease was
// deleted or given to another. It must start after the Lease is won.
func (l *leaderLock) watch(ctx context.Context, leases coordinationclient.LeaseInterface) {
	seen := func(object any) {
		if holder := object.(*coordinationv1.Lease).Spec.HolderIdentity; holder == nil || *holder != l.Identity() {
			l.lose(errTaken)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cluster.ListWatch(leases, func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, leaderLease).String()
		}),
		ObjectType: &coordinationv1.Lease{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    seen,
			UpdateFunc: func(_, object any) { seen(object) },
			DeleteFunc: func(any) { l.lose(errTaken) },
		},
	})
	informer.RunWithContext(ctx)
}

// leaderLockKey marks the contexts of a leader's work.
type leaderLockKey struct{}

// Fence wraps a transport to the API server, so that it refuses the writes of a
// leader's work once the Lease is lost. Ending the work's context is not enough,
// because its last writes outlast that on purpose, for an orderly handover.
func Fence(next http.RoundTripper) http.RoundTripper { return fence{next} }

type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if l, leads := request.Context().Value(leaderLockKey{}).(*leaderLock); leads && request.Method != http.MethodGet {
		if err := l.check(); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, fmt.Errorf("no longer the leader: %w", err)
		}
	}
	return f.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
