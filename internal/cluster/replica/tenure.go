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

// tenure is the lock of one term, and knows when it is lost. client-go's elector
// does not: it leads on until its deadline, even having read another holder.
type tenure struct {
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

func newTenure(lock resourcelock.Interface, limit time.Duration) *tenure {
	t := &tenure{Interface: lock, limit: limit}
	t.lost, t.lose = context.WithCancelCause(context.Background())
	return t
}

func (t *tenure) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := t.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != t.Identity() && !t.deadline().IsZero() {
		t.lose(errTaken)
	}
	return record, raw, err
}

func (t *tenure) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.renew(func() error { return t.Interface.Create(ctx, record) })
}

func (t *tenure) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.renew(func() error { return t.Interface.Update(ctx, record) })
}

// renew counts from before the write, since the other replicas may see it long before its reply comes.
func (t *tenure) renew(write func() error) error {
	sent := time.Now()
	if err := write(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = sent.Add(t.limit)
	return nil
}

func (t *tenure) deadline() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.until
}

// check returns why the Lease is lost, or nil. It reads the clock itself: a
// process that wakes from a freeze may get here before any timer fires.
func (t *tenure) check() error {
	if !time.Now().Before(t.deadline()) {
		t.lose(errNotRenewed)
	}
	return context.Cause(t.lost)
}

// expire returns once the Lease is lost.
func (t *tenure) expire() {
	for t.check() == nil {
		select {
		case <-t.lost.Done():
		case <-time.After(time.Until(t.deadline())):
		}
	}
}

// watch notices at once, rather than at the next renewal, that the Lease was
// deleted or given to another. It must start after the Lease is won.
func (t *tenure) watch(ctx context.Context, leases coordinationclient.LeaseInterface) {
	seen := func(object any) {
		if holder := object.(*coordinationv1.Lease).Spec.HolderIdentity; holder == nil || *holder != t.Identity() {
			t.lose(errTaken)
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
			DeleteFunc: func(any) { t.lose(errTaken) },
		},
	})
	informer.RunWithContext(ctx)
}

// tenureKey marks the contexts of a leader's work.
type tenureKey struct{}

// Fence wraps a transport to the API server, so that it refuses the writes of a
// leader's work once the Lease is lost. Ending the work's context is not enough,
// because its last writes outlast that on purpose, for an orderly handover.
func Fence(next http.RoundTripper) http.RoundTripper { return fence{next} }

type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if t, leads := request.Context().Value(tenureKey{}).(*tenure); leads && request.Method != http.MethodGet {
		if err := t.check(); err != nil {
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
