package trustroot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/signing"
)

const day = 24 * time.Hour

// mirror is a TUF repository behind a transport that uses no network, so that time can be faked.
type mirror struct {
	*signing.TUF
	trustedRoot string
	down, hangs atomic.Bool
	updates     atomic.Int32
}

func (m *mirror) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/2.root.json" {
		m.updates.Add(1)
	}
	if m.hangs.Load() {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	if m.down.Load() {
		return nil, errors.New("connection refused")
	}
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// withStore runs a test against a running store, whose repository's metadata expires in seven days.
func withStore(t *testing.T, test func(*testing.T, *Store, *mirror)) {
	synctest.Test(t, func(t *testing.T) {
		m := &mirror{trustedRoot: signing.NewSigstore(t).TrustedRoot}
		m.TUF = signing.NewTUF(t, m.trustedRoot)
		store := NewStore(&http.Client{Transport: m}, Source{Mirror: "https://tuf.example.com", Root: m.Root})
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { store.Run(ctx) })
		defer running.Wait()
		defer cancel()
		test(t, store, m)
	})
}

func wantRoot(t *testing.T, store *Store, want string) {
	t.Helper()
	trusted, err := store.Get(t.Context(), Source{})
	if err != nil {
		t.Fatal(err)
	}
	wanted, err := Parse([]byte(want))
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(trusted.RekorLogs(), wanted.RekorLogs()) {
		t.Fatal("got another trusted root")
	}
}

func TestNothingIsFetchedUntilItIsAskedFor(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		time.Sleep(day)
		if m.updates.Load() != 0 {
			t.Fatal("the repository was asked without need")
		}
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				if _, err := store.Get(t.Context(), Source{}); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if got := m.updates.Load(); got != 1 {
			t.Errorf("ten callers caused %d updates", got)
		}
	})
}

func TestARootIsRefreshedInTheBackground(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		wantRoot(t, store, m.trustedRoot)
		rotated := signing.NewSigstore(t).TrustedRoot
		m.Publish(t, rotated, 2, time.Now().Add(7*day))
		time.Sleep(refreshInterval + 2*checkInterval)
		m.down.Store(true)
		wantRoot(t, store, rotated)
	})
}

func TestAMirrorCannotGoBackInTime(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		rotated := signing.NewSigstore(t).TrustedRoot
		m.Publish(t, rotated, 2, time.Now().Add(7*day))
		wantRoot(t, store, rotated)
		m.Publish(t, m.trustedRoot, 1, time.Now().Add(7*day))
		time.Sleep(refreshInterval + 2*checkInterval)
		wantRoot(t, store, rotated)
	})
}

func TestARootThatCannotBeRefreshedIsUsedUntilItExpires(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		m.Publish(t, m.trustedRoot, 2, time.Now().Add(3*time.Hour))
		wantRoot(t, store, m.trustedRoot)

		m.hangs.Store(true)
		time.Sleep(2*time.Hour + time.Second)
		start := time.Now()
		wantRoot(t, store, m.trustedRoot)
		if time.Since(start) > 0 {
			t.Error("a caller waited for the refresh")
		}

		time.Sleep(time.Hour)
		if _, err := store.Get(t.Context(), Source{}); !errors.Is(err, engine.ErrUnreachable) {
			t.Fatalf("got %v, want an outage", err)
		}

		m.hangs.Store(false)
		time.Sleep(2 * checkInterval)
		if _, err := store.Get(t.Context(), Source{}); err == nil || errors.Is(err, engine.ErrUnreachable) || !strings.Contains(err.Error(), "expired") {
			t.Fatalf("got %v, want a failure for expired metadata", err)
		}

		m.Publish(t, m.trustedRoot, 3, time.Now().Add(day))
		time.Sleep(retryDelay)
		wantRoot(t, store, m.trustedRoot)
	})
}

func TestACallerThatGivesUpDoesNotFailTheNext(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		m.hangs.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := store.Get(ctx, Source{}); !errors.Is(err, engine.ErrUnreachable) {
			t.Fatalf("got %v, want an outage", err)
		}
		m.hangs.Store(false)
		wantRoot(t, store, m.trustedRoot)
	})
}

func TestOtherSourcesAreBoundedAndDoNotEvictTheInstallations(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, m *mirror) {
		wantRoot(t, store, m.trustedRoot)
		m.down.Store(true)
		for i := range 2 * maxSources {
			time.Sleep(time.Millisecond)
			if _, err := store.Get(t.Context(), Source{Mirror: fmt.Sprintf("https://%d.example.com", i)}); err == nil {
				t.Fatal("a mirror that is down gave a root")
			}
		}
		if len(store.entries) != maxSources {
			t.Errorf("the store holds %d sources", len(store.entries))
		}
		wantRoot(t, store, m.trustedRoot)
	})
}

func TestNoFileIsReadOrWritten(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("TMPDIR", dir)
	if err := os.WriteFile("timestamp.json", []byte("not metadata"), 0o600); err != nil {
		t.Fatal(err)
	}
	withStore(t, func(t *testing.T, store *Store, m *mirror) { wantRoot(t, store, m.trustedRoot) })
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("the directory holds %v, %v", files, err)
	}
}

func TestAMalformedFirstRootIsAFailure(t *testing.T) {
	withStore(t, func(t *testing.T, store *Store, _ *mirror) {
		for _, text := range []string{"root.json", "null", "{}", `{"signed":{"_type":"root","roles":{"root":null}}}`} {
			if _, err := store.Get(t.Context(), Source{Root: text}); err == nil || errors.Is(err, engine.ErrUnreachable) {
				t.Errorf("%s: got %v, want a failure", text, err)
			}
		}
	})
}
