package replica

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// slowLock takes a second over each write.
type slowLock struct {
	resourcelock.Interface
	holder string
	err    error
}

func (*slowLock) Identity() string { return "self" }

func (l *slowLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &resourcelock.LeaderElectionRecord{HolderIdentity: l.holder}, nil, nil
}

func (l *slowLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	time.Sleep(time.Second)
	return l.err
}

type accepting struct{}

func (accepting) RoundTrip(*http.Request) (*http.Response, error) { return nil, nil }

func TestALostLeaseFencesWrites(t *testing.T) {
	renew := func(held *leaderLock) { _ = held.Update(t.Context(), resourcelock.LeaderElectionRecord{}) }
	read := func(held *leaderLock) { _, _, _ = held.Get(t.Context()) }
	for name, test := range map[string]struct {
		then func(*leaderLock, *slowLock)
		want error
	}{
		"held":                   {then: func(held *leaderLock, _ *slowLock) { time.Sleep(8 * time.Second); read(held) }},
		"renewed":                {then: func(held *leaderLock, _ *slowLock) { renew(held); time.Sleep(8 * time.Second); renew(held) }},
		"frozen":                 {then: func(*leaderLock, *slowLock) { time.Sleep(9 * time.Second) }, want: errNotRenewed},
		"read with a new holder": {then: func(held *leaderLock, l *slowLock) { l.holder = "other"; read(held) }, want: errTaken},
		"renewed too late":       {then: func(held *leaderLock, _ *slowLock) { held.waitForExpiry(); renew(held) }, want: errNotRenewed},
		"renewals fail": {want: errNotRenewed, then: func(held *leaderLock, l *slowLock) {
			l.err = errors.New("refused")
			for range 9 {
				renew(held)
			}
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			lock := &slowLock{holder: "predecessor"}
			held := newLeaderLock(lock, 10*time.Second)
			read(held)
			renew(held)
			lock.holder = "self"
			test.then(held, lock)

			send := func(ctx context.Context, method string) error {
				_, err := Fence(accepting{}).RoundTrip(httptest.NewRequestWithContext(ctx, method, "/", nil))
				return err
			}
			work := context.WithoutCancel(context.WithValue(t.Context(), leaderLockKey{}, held))
			if err := send(work, http.MethodPatch); !errors.Is(err, test.want) {
				t.Errorf("%s: the leader's write got %v, want %v", name, err, test.want)
			}
			if err := errors.Join(send(work, http.MethodGet), send(t.Context(), http.MethodPost)); err != nil {
				t.Errorf("%s: a read, or a write that any replica may make, got %v", name, err)
			}
		})
	}
}
