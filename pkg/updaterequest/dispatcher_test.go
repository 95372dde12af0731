package updaterequest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

// The answers of send, up to their cause.
const (
	admitted = "admitted"
	refused  = "refused: policy p: background work could not be stored, so the request was refused; try again: "
	delayed  = "warned: policy p: background work is delayed: "
	deferred = "warned: policy p: background work could not be stored, and will be caught up: "
	lost     = "warned: policy p: background work could not be stored, and is lost: "
)

func expectAnswer(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got the answer %q, want %q", got, want)
	}
}

func TestBatching(t *testing.T) {
	for name, c := range map[string]struct {
		tune func(*Options)
		// Each name is sent while the first is being stored. Those in capitals are for a second policy.
		names, want string
	}{
		"a lone trigger":             {names: "a", want: "a"},
		"those that arrive together": {names: "a b c d", want: "a | b c d"},
		"up to the batch size":       {tune: func(o *Options) { o.BatchSize = 2 }, names: "a b c d", want: "a | b c | d"},
		"up to the batch bytes":      {tune: func(o *Options) { o.BatchBytes = 3 * triggerOverhead }, names: "a b c d", want: "a | b c | d"},
		"one that is over the bytes": {tune: func(o *Options) { o.BatchBytes = 1 }, names: "a b c", want: "a | b | c"},
		"policies share no request":  {tune: func(o *Options) { o.Workers = 1 }, names: "a B c D", want: "a | B D | c"},
	} {
		inBubble(t, name, c.tune, func(t *testing.T, r *rig) {
			first, second := newPolicy("p", false), newPolicy("q", false)
			var clients sync.WaitGroup
			for name := range strings.FieldsSeq(c.names) {
				policy := first
				if name == strings.ToUpper(name) {
					policy = second
				}
				clients.Go(func() { expectAnswer(t, r.send(write{name: name}, policy), admitted) })
				synctest.Wait()
			}
			clients.Wait()
			r.expectStored(c.want)
		})
	}
}

func TestBackoffGrowsWithinItsBounds(t *testing.T) {
	inBubble(t, "without jitter", func(o *Options) { o.BackoffJitter = 0 }, func(t *testing.T, r *rig) {
		r.answerWith(http.StatusInternalServerError)
		r.send(write{name: "a"}, newPolicy("p", false))
		var waits []time.Duration
		for i := 1; i < len(r.attempts); i++ {
			waits = append(waits, r.attempts[i].Sub(r.attempts[i-1])-latency)
		}
		if want := []time.Duration{500 * time.Millisecond, 750 * time.Millisecond, time.Second}; !slices.Equal(waits, want) {
			t.Errorf("waited %v, want %v", waits, want)
		}
		if retries := r.Stats().Retries; retries != 3 {
			t.Errorf("counted %d retries, want 3", retries)
		}
	})
}

func TestASlowCreateGoesOnWhileItsReviewWaits(t *testing.T) {
	for slowness, answer := range map[time.Duration]string{4 * time.Second: admitted, time.Minute: refused + errSlow.Error()} {
		inBubble(t, slowness.String(), nil, func(t *testing.T, r *rig) {
			r.slowness = slowness
			expectAnswer(t, r.send(write{name: "a"}, newPolicy("p", false)), answer)
		})
	}
}

func TestAnOutage(t *testing.T) {
	const short, long = time.Second, time.Minute
	for name, c := range map[string]struct {
		tune                     func(*Options)
		failOpen, storesAnyway   bool
		status                   int
		lasts                    time.Duration
		answer, stored, failures string
	}{
		"Fail outlasts a short one":   {lasts: short, answer: admitted, stored: "a"},
		"Ignore outlasts a short one": {failOpen: true, lasts: short, answer: admitted, stored: "a"},
		"Fail refuses":                {lasts: long, answer: refused + "no room", failures: "refused=1"},
		"Ignore stores later":         {failOpen: true, lasts: long, answer: delayed + "no room", stored: "a", failures: "delayed=1"},
		"a lost answer makes no twin": {storesAnyway: true, lasts: long, answer: admitted, stored: "a"},
		"without waiting": {
			tune: func(o *Options) { o.Wait = 0 }, lasts: long, answer: admitted, stored: "a", failures: "delayed=1",
		},
		"the wait ends before the attempts": {
			tune: func(o *Options) { o.Wait = 100 * time.Millisecond }, lasts: long, answer: refused + errSlow.Error(), failures: "refused=1",
		},
		"what is too large is not tried again": {
			failOpen: true, status: http.StatusRequestEntityTooLarge, lasts: short, answer: deferred + "no room", failures: "deferred=1",
		},
	} {
		inBubble(t, name, c.tune, func(t *testing.T, r *rig) {
			r.storesAnyway = c.storesAnyway
			r.answerWith(cmp.Or(c.status, http.StatusInternalServerError))
			time.AfterFunc(c.lasts, func() { r.answerWith(0) })
			expectAnswer(t, r.send(write{name: "a"}, newPolicy("p", c.failOpen)), c.answer)
			time.Sleep(2 * long)
			r.stop()
			r.expectStored(c.stored)
			r.expectFailures(c.failures)
			if (len(r.notes) == 1) != (c.failures != "") {
				t.Errorf("got the Events %q, want one for each failure", r.notes)
			}
		})
	}
}

func TestTheCapOnPendingWork(t *testing.T) {
	const atCap = "the policy has reached its cap of 3 pending triggers here"
	for name, c := range map[string]struct {
		failOpen bool
		pending  int
		write    write
		answer   string
		// stored is as the answer comes, and later once the backlog has gone.
		stored, later string
	}{
		"below it":             {pending: 2, answer: admitted, stored: "a", later: "a"},
		"Fail refuses":         {pending: 3, answer: refused + atCap},
		"Ignore waits":         {pending: 3, failOpen: true, answer: delayed + atCap, later: "a"},
		"in another namespace": {pending: 3, write: write{namespace: "blog"}, answer: admitted, stored: "a", later: "a"},
		"a deletion":           {pending: 3, write: write{operation: admissionv1.Delete}, answer: admitted, stored: "a", later: "a"},
		"Sluice's own write":   {pending: 3, write: write{user: "sluice"}, answer: admitted, stored: "a", later: "a"},
	} {
		inBubble(t, name, func(o *Options) { o.MaxPending = 3 }, func(t *testing.T, r *rig) {
			policy := newPolicy("p", c.failOpen)
			r.setPending(policy, c.pending)
			c.write.name = "a"
			expectAnswer(t, r.send(c.write, policy), c.answer)
			time.Sleep(time.Minute)
			r.expectStored(c.stored)
			r.setPending(policy, 0)
			time.Sleep(time.Minute)
			r.expectStored(c.later)
		})
	}
}

func TestAFullQueue(t *testing.T) {
	const full = "too much work is waiting to be stored"
	deletion := write{operation: admissionv1.Delete}
	for name, c := range map[string]struct {
		failOpen, needsRequester bool
		write                    write
		// answers are to the writes b and c, while a fills the queue.
		answers          [2]string
		stored, failures string
	}{
		"Fail refuses": {
			answers: [2]string{refused + full, refused + full}, stored: "a", failures: "refused=2 delayed=1",
		},
		"Fail refuses a deletion too": {
			write: deletion, answers: [2]string{refused + full, refused + full}, stored: "a", failures: "refused=2 delayed=1",
		},
		"Ignore leaves the work to be caught up": {
			failOpen: true, answers: [2]string{deferred + full, deferred + full}, stored: "a", failures: "delayed=1 deferred=2",
		},
		"a deletion uses the reserve": {
			failOpen: true, write: deletion, answers: [2]string{delayed + "no room", lost + full}, stored: "a | b", failures: "delayed=2 lost=1",
		},
		"so does a rule that needs the requester": {
			failOpen: true, needsRequester: true, answers: [2]string{delayed + "no room", lost + full}, stored: "a | b", failures: "delayed=2 lost=1",
		},
	} {
		inBubble(t, name, func(o *Options) { o.QueueSize = 1 }, func(t *testing.T, r *rig) {
			r.answerWith(http.StatusInternalServerError)
			policy := newPolicy("p", true)
			r.send(write{name: "a"}, policy)
			if !c.failOpen {
				policy = newPolicy("p", false)
			}
			policy.Rules[0].NeedsRequester = c.needsRequester
			for i, name := range []string{"b", "c"} {
				c.write.name = name
				expectAnswer(t, r.send(c.write, policy), c.answers[i])
			}
			if r.Stats().OldestQueued.IsZero() {
				t.Error("nothing is said to wait")
			}
			r.answerWith(0)
			time.Sleep(time.Minute)
			r.expectStored(c.stored)
			r.expectFailures(c.failures)
			if stats := r.Stats(); stats.Queued != 0 || !stats.OldestQueued.IsZero() {
				t.Errorf("the queue is not empty: %+v", stats)
			}
		})
	}
}

func TestARefusedRequestLeavesNoWorkBehind(t *testing.T) {
	inBubble(t, "of another policy", func(o *Options) { o.MaxPending = 1 }, func(t *testing.T, r *rig) {
		lenient, strict := newPolicy("q", true), newPolicy("p", false)
		r.answerWith(http.StatusInternalServerError)
		r.send(write{name: "a"}, lenient)
		r.setPending(strict, 1)
		if answer := r.send(write{name: "b"}, lenient, strict); !strings.HasPrefix(answer, refused) {
			t.Errorf("got the answer %q, want a refusal", answer)
		}
		r.answerWith(0)
		time.Sleep(time.Minute)
		r.expectStored("a")
	})
}

func TestShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		write            write
		status           int
		stored, failures string
	}{
		"work that is held at its cap is stored":  {stored: "a", failures: "delayed=1"},
		"the rest is left to be caught up":        {status: http.StatusInternalServerError, failures: "delayed=1 deferred=1"},
		"and counts as lost if that is no option": {write: write{operation: admissionv1.Delete}, status: http.StatusInternalServerError, failures: "delayed=1 lost=1"},
	} {
		inBubble(t, name, func(o *Options) { o.MaxPending = 1 }, func(t *testing.T, r *rig) {
			policy := newPolicy("p", true)
			r.setPending(policy, 1)
			r.answerWith(c.status)
			c.write.name = "a"
			r.send(c.write, policy)
			start := time.Now()
			r.stop()
			if took := time.Since(start); took > r.options.DrainTimeout+latency {
				t.Errorf("stopping took %s", took)
			}
			r.expectStored(c.stored)
			r.expectFailures(c.failures)
			expectAnswer(t, r.send(write{name: "late"}, newPolicy("q", false)), strings.Replace(refused, "policy p", "policy q", 1)+errStopping.Error())
		})
	}
}

func (r *rig) recovered(policy *engine.Program, names ...string) (all []Recovered) {
	for _, name := range names {
		all = append(all, Recovered{r.request(write{name: name}), workOf(policy)})
	}
	return all
}

func TestStoringRecoveredWork(t *testing.T) {
	inBubble(t, "waits for room in the queue", func(o *Options) { o.QueueSize = 1 }, func(t *testing.T, r *rig) {
		if err := r.Store(t.Context(), r.recovered(newPolicy("p", true), "a", "b", "c")); err != nil {
			t.Error(err)
		}
		r.expectStored("a | b | c")
		r.expectFailures("")
	})
	inBubble(t, "leaves half of the cap", func(o *Options) { o.MaxPending = 4 }, func(t *testing.T, r *rig) {
		policy := newPolicy("p", true)
		r.setPending(policy, 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := r.Store(ctx, r.recovered(policy, "a")); err == nil {
			t.Error("the work was stored")
		}
		time.AfterFunc(time.Minute, func() { r.setPending(policy, 1) })
		if err := r.Store(t.Context(), r.recovered(policy, "b")); err != nil {
			t.Error(err)
		}
		r.expectStored("b")
	})
	inBubble(t, "reports a failure, and keeps nothing", nil, func(t *testing.T, r *rig) {
		r.answerWith(http.StatusInternalServerError)
		if err := r.Store(t.Context(), r.recovered(newPolicy("p", true), "a", "b")); err == nil {
			t.Error("got no error")
		}
		time.Sleep(time.Minute)
		r.answerWith(0)
		time.Sleep(time.Minute)
		r.expectStored("")
		r.expectFailures("")
	})
}
