package pathsecret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/server/registered"
)

// store stands for the API server, with one configuration of one webhook.
type store struct {
	Source
	configuration registered.Configuration
	err           error
}

func (s *store) Read(context.Context) ([]registered.Configuration, error) { return s.all(), s.err }

func (s *store) all() []registered.Configuration { return []registered.Configuration{s.configuration} }

// rotate does what the leader does, and returns the registered path.
func (s *store) rotate(rotation Rotation) string {
	secrets := rotation.Apply(s.configuration, time.Now())
	path := secrets.Prefix() + "/validate/fail"
	s.configuration = registered.Configuration{
		Annotations: map[string]string{Annotation: secrets.Encode()},
		Clients:     []registrationv1.WebhookClientConfig{{Service: &registrationv1.ServiceReference{Path: &path}}},
	}
	return path
}

// expect calls a guard, and checks the status and that the secret goes no further.
func expect(t *testing.T, g *Guard, path string, want int) {
	t.Helper()
	var log strings.Builder
	ctx := logr.NewContext(t.Context(), funcr.New(func(_, line string) { log.WriteString(line) }, funcr.Options{}))
	reply := httptest.NewRecorder()
	g.Protect(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "/validate/fail?timeout=1s" || want != http.StatusOK {
			t.Errorf("the handler was called at %s", r.URL)
		}
	})).ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, path+"?timeout=1s", nil))
	if reply.Code != want {
		t.Errorf("%s: got %d, want %d", path, reply.Code, want)
	}
	if said := log.String() + reply.Body.String(); pattern.MatchString(said) {
		t.Errorf("a secret is in %s", said)
	}
}

func TestOnlyARegisteredSecretIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{}
		g := NewGuard(s, func() { t.Error("a call counted as failed") })
		expect(t, g, "/validate/fail", http.StatusForbidden)
		path := s.rotate("a")
		g.replace(s.all())
		expect(t, g, path, http.StatusOK)
		secret, _ := cutSecret(path)
		if problems := validation.IsDNS1123Label(secret); len(problems) > 0 {
			t.Error(problems)
		}
		for _, wrong := range []string{"/", "/validate/fail", "/validate/fail/" + secret, "/" + newSecret() + "/validate/fail", path[:secretLength], "/" + marker} {
			expect(t, g, wrong, http.StatusForbidden)
		}
	})
}

func TestAReplacedPathWorksForTheGracePeriod(t *testing.T) {
	for _, rotations := range [][]Rotation{{"a", "b"}, {Plain, "a"}, {"a", Plain}, {"a", "b", "c", "d"}} {
		synctest.Test(t, func(t *testing.T) {
			s := &store{}
			running, started := NewGuard(s, nil), NewGuard(s, nil)
			var paths []string
			for _, rotation := range rotations {
				paths = append(paths, s.rotate(rotation))
				running.replace(s.all())
			}
			last := len(paths) - 1
			time.Sleep(grace - time.Second)
			for _, path := range paths {
				expect(t, running, path, http.StatusOK)
			}
			started.replace(s.all())
			expect(t, started, paths[last-1], http.StatusOK)

			time.Sleep(2 * time.Second)
			if again := s.rotate(rotations[last]); again != paths[last] {
				t.Error("one rotation replaced the secret twice")
			}
			for _, g := range []*Guard{running, started} {
				g.replace(s.all())
				for _, path := range paths[:last] {
					expect(t, g, path, http.StatusForbidden)
				}
				expect(t, g, paths[last], http.StatusOK)
			}
		})
	}
}

func TestAReplicaThatLagsAnswersTheAPIServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &store{}
		g := NewGuard(s, nil)
		s.rotate("a")
		g.replace(s.all())

		s.err = errors.New("no route to host")
		expect(t, g, s.rotate("b"), http.StatusOK)
		expect(t, g, s.rotate("c"), http.StatusOK)
		unseen := s.rotate("d")
		expect(t, g, unseen, http.StatusServiceUnavailable)

		s.err = nil
		expect(t, g, unseen, http.StatusOK)
		time.Sleep(2 * grace)
		expect(t, g, unseen, http.StatusOK)
	})
}

func TestADamagedAnnotationIsReplaced(t *testing.T) {
	for _, value := range []string{"", "{", `{"rotation":"a"}`, `{"rotation":"a","current":"x/y"}`, `{"rotation":"plain","upcoming":["guess"]}`} {
		secrets := Rotation("a").Apply(registered.Configuration{Annotations: map[string]string{Annotation: value}}, time.Now())
		if !isSecret(secrets.Current) || len(secrets.Upcoming) != upcoming || !secrets.PreviousUntil.IsZero() {
			t.Errorf("%q became %+v", value, secrets)
		}
	}
}

func TestAnAbandonedCallCountsAsFailed(t *testing.T) {
	s, failed := &store{}, 0
	g := NewGuard(s, func() { failed++ })
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, s.rotate("a"), nil)
	g.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hangUp() })).ServeHTTP(httptest.NewRecorder(), request)
	if failed != 1 {
		t.Errorf("%d calls failed", failed)
	}
}

func TestErrorRepliesAreRedacted(t *testing.T) {
	quoted := `failed to call webhook: Post "https://sluice.sluice.svc:443/` + newSecret() + `/mutate/fail?timeout=10s": EOF`
	masked := `failed to call webhook: Post "https://sluice.sluice.svc:443/secret-**************************/mutate/fail?timeout=10s": EOF`
	for _, test := range []struct {
		status     int
		body, want string
		failed     bool
	}{
		{http.StatusInternalServerError, quoted, masked, true},
		{http.StatusUnprocessableEntity, quoted, masked, false},
		{http.StatusInternalServerError, "etcd is down", "etcd is down", false},
		{http.StatusOK, quoted, quoted, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		t.Cleanup(server.Close)
		failed := false
		client := &http.Client{Transport: Redact(func() { failed = true })(server.Client().Transport)}
		response, err := client.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil || string(body) != test.want || failed != test.failed {
			t.Errorf("%d: got %q, %v, and failed is %t", test.status, body, err, failed)
		}
	}
}

type replicas struct {
	notify.Hub
	mu     sync.Mutex
	roster replica.Roster
	listed bool
}

func (r *replicas) Roster() (replica.Roster, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.roster, r.listed
}

func (r *replicas) set(roster replica.Roster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roster, r.listed = roster, true
	r.Notify()
}

func TestWhenTheSecretsAreReplaced(t *testing.T) {
	type change struct {
		at     time.Duration
		roster replica.Roster
	}
	state := func(at time.Duration, state string) change { return change{at, replica.Roster{State: state}} }
	older := func(at time.Duration, state string) change {
		return change{at, replica.Roster{State: state, NeedsPlainPaths: true}}
	}
	for name, test := range map[string]struct {
		changes []change
		want    string
	}{
		"not before the replicas are listed": {nil, ""},
		"by a new leader, and then daily":    {[]change{state(0, "a"), state(time.Hour, "a")}, "0s 1m0s 24h1m0s"},
		"after a disturbance":                {[]change{state(0, "a"), state(time.Hour, "b")}, "0s 1m0s 1h0m0s 1h1m0s"},
		"once for a burst":                   {[]change{state(0, "a"), state(time.Second, "b"), state(2*time.Second, "c")}, "0s 15s 1m2s 24h1m2s"},
		"an upgrade":                         {[]change{older(0, "a"), older(time.Second, "b"), state(2*time.Hour, "c")}, "0s:plain 2h0m0s 2h1m0s"},
		"a rollback":                         {[]change{state(0, "a"), older(time.Second, "b")}, "0s 1s:plain"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, all := time.Now(), &replicas{}
			rotator := NewRotator(all)
			rotated := rotator.Subscribe()
			ctx, cancel := context.WithTimeout(t.Context(), 25*time.Hour)
			defer cancel()
			var group sync.WaitGroup
			defer group.Wait()
			group.Go(func() { _ = rotator.Run(ctx) })
			group.Go(func() {
				for _, c := range test.changes {
					time.Sleep(time.Until(start.Add(c.at)))
					all.set(c.roster)
				}
			})
			var got []string
			for ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case <-rotated:
					line := fmt.Sprint(time.Since(start))
					if rotation, _ := rotator.Rotation(); rotation == Plain {
						line += ":plain"
					}
					got = append(got, line)
				}
			}
			if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		})
	}
}
