package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

type fixedPolicies struct{ snapshot *policycache.Snapshot }

func (p fixedPolicies) Snapshot() *policycache.Snapshot { return p.snapshot }

// testWriter has no cluster, so any request that it makes is a panic.
func testWriter(t testing.TB, args ...string) (*Writer, error) {
	t.Helper()
	var options Options
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	options.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	w, err := NewWriter(nil, fixedPolicies{policycache.NewSnapshot()}, options)
	if err == nil {
		err = w.namespaced.Replace(nil, "")
	}
	return w, err
}

func mustWriter(t testing.TB, args ...string) *Writer {
	t.Helper()
	w, err := testWriter(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

var (
	cart   = engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "cart", UID: "u"}
	policy = &engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: "p"}}
	check  = &engine.Rule{Program: policy, Name: "check"}
	stamp  = &engine.Rule{Program: policy, Name: "stamp", Type: engine.Mutate, Traits: engine.Traits{KeepsPass: true}}
)

func TestBadOptionsAreNamed(t *testing.T) {
	for _, arg := range []string{"--report-api=openreports", "--report-results=passed", "--report-rule-types=verify", "--report-workers=0", "--report-delay=0", "--report-read-qps=NaN"} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := testWriter(t, arg); err == nil || !strings.HasPrefix(err.Error(), flag) {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}

func TestEdits(t *testing.T) {
	one := func(rule *engine.Rule, status engine.Status) []engine.Result {
		return []engine.Result{{Rule: rule, Status: status}}
	}
	namesake := &engine.Rule{Name: "check", Program: &engine.Program{Key: engine.Key{Kind: "ValidatingPolicy", Name: "p"}}}
	disabled := &engine.Rule{Name: "x", Program: &engine.Program{Key: policy.Key, Labels: map[string]string{disabledLabel: ""}}}
	const unchanged = "check=fail@1 stamp=pass@1"
	for name, c := range map[string]struct {
		flags         []string
		results       []engine.Result
		addOnly, owns bool
		want          string
	}{
		"the same result keeps its time":       {results: one(check, engine.Fail), want: unchanged},
		"another result replaces it":           {results: one(check, engine.Pass), want: "check=pass@2 stamp=pass@1"},
		"a creation never replaces":            {results: one(check, engine.Pass), addOnly: true, want: unchanged},
		"an idle mutation keeps its pass":      {results: one(stamp, engine.Skip), want: unchanged},
		"a failed mutation does not":           {results: one(stamp, engine.Error), want: "check=fail@1 stamp=error@2"},
		"an omitted pass removes the failure":  {flags: []string{"--report-results=fail"}, results: one(check, engine.Pass), want: "stamp=pass@1"},
		"a result without a status removes":    {results: one(stamp, 0), want: "check=fail@1"},
		"a rule that is not loaded stays":      {owns: true, want: unchanged},
		"a policy of another family is apart":  {results: one(namesake, engine.Pass), want: "check=pass@2 " + unchanged},
		"a disabled policy has no result":      {results: one(disabled, engine.Fail), want: unchanged},
		"an omitted type of rule has no place": {flags: []string{"--report-rule-types=validate"}, results: one(stamp, engine.Pass), want: "check=fail@1"},
	} {
		t.Run(name, func(t *testing.T) {
			before := resultSet{}.with(mustWriter(t).editOf(cart, append(one(check, engine.Fail), one(stamp, engine.Pass)...), nil, time.Unix(1, 0)))
			e := mustWriter(t, c.flags...).editOf(cart, c.results, func(*engine.Rule) bool { return c.owns }, time.Unix(2, 0))
			e.addOnly = c.addOnly
			findings, _ := before.with(e).render()
			var got []string
			for _, r := range findings.Results {
				got = append(got, fmt.Sprintf("%s=%s@%d", r.Rule, r.Result, r.Timestamp.Seconds))
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			_, digest := before.render()
			if digests := setOfDigests(decodeDigests(digest)); digests.with(e).equal(digests) != (c.want == unchanged) {
				t.Error("the digest alone gives another answer")
			}
		})
	}
}

func TestMessagesAreBoundedAndKeepSecrets(t *testing.T) {
	w, secret := mustWriter(t, "--report-max-text-bytes=60"), engine.Ref{APIVersion: "v1", Kind: "Secret"}
	results := []engine.Result{{Rule: check, Status: engine.Skip, Message: strings.Repeat("hunter2", 100)}}
	if got := w.editOf(cart, results, nil, time.Now()).found[0].result.Message; got != results[0].Message[:60]+"..." {
		t.Errorf("a long message is %q", got)
	}
	if got := w.editOf(secret, results, nil, time.Now()).found[0].result.Message; strings.Contains(got, "hunter2") {
		t.Errorf("the message for a Secret is %q", got)
	}
}

func TestHeldTextIsBoundedAndReportedAlike(t *testing.T) {
	c, long := NewCollector(mustWriter(t, "--report-max-text-bytes=60")), "a"+strings.Repeat("é", 1000)
	results := []engine.Result{{Rule: check, Status: engine.Fail, Message: long, Properties: map[string]string{"p": long}}}
	held := c.resultCache.share(results)
	if n := max(len(held[0].Message), len(held[0].Properties["p"])); n > 61 {
		t.Errorf("a text of %d bytes is held", n)
	}
	if got, want := c.editOf(cart, held, nil, time.Now()).found[0], c.editOf(cart, results, nil, time.Now()).found[0]; got.resultDigest != want.resultDigest {
		t.Errorf("admission reports %+v, and a scan %+v", got.result, want.result)
	}
}

func FuzzDigest(f *testing.F) {
	f.Add(encodeDigests([]resultDigest{{status: 'p'}, {rule: ruleID{1}, content: [5]byte{2}}}))
	f.Add("AAAA")
	f.Fuzz(func(t *testing.T, text string) {
		if digests := decodeDigests(text); !slices.Equal(decodeDigests(encodeDigests(digests)), digests) {
			t.Errorf("%q does not survive encoding", text)
		}
	})
}

func TestConfirmation(t *testing.T) {
	now, labels := time.Now(), map[string]string{"a": "b"}
	stored := &metav1.ObjectMeta{UID: "u", ResourceVersion: "7", Generation: 2, Labels: labels, CreationTimestamp: metav1.NewTime(now)}
	stored.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "helm", Time: new(metav1.Unix(0, 0))}}
	updateBy := func(manager, at string) pendingResults {
		return pendingResults{subject: cart, write: &write{oldVersion: "6", outline: engine.Outline{Generation: 2, Labels: labels}, entry: engine.ManagerEntry{Manager: manager, Time: at}}}
	}
	for name, c := range map[string]struct {
		pendingResults pendingResults
		want           bool
	}{
		"a creation has its UID":               {pendingResults{creates: true, subject: cart}, true},
		"another object has the name":          {pendingResults{creates: true, subject: engine.Ref{UID: "other"}}, false},
		"a mutated creation is as young":       {pendingResults{creates: true, mutating: true, at: now, write: &write{}}, true},
		"the namesake is older":                {pendingResults{creates: true, mutating: true, at: now.Add(time.Minute), write: &write{}}, false},
		"the namesake lacks a label":           {pendingResults{creates: true, mutating: true, at: now, write: &write{outline: engine.Outline{Labels: map[string]string{"c": ""}}}}, false},
		"an update has a new version":          {pendingResults{subject: cart, write: &write{oldVersion: "6", outline: engine.Outline{Generation: 2, Labels: labels}}}, true},
		"and the update's entry":               {updateBy("helm", "1970-01-01T00:00:00Z"), true},
		"another client's update was stored":   {updateBy("kubectl", "1970-01-01T00:00:00Z"), false},
		"the client's retry was stored":        {updateBy("helm", "1969-12-31T23:59:58Z"), false},
		"a refused update has not":             {pendingResults{subject: cart, write: &write{oldVersion: "7", outline: engine.Outline{Generation: 2, Labels: labels}}}, false},
		"status changed after a refused spec":  {pendingResults{subject: cart, write: &write{oldVersion: "6", outline: engine.Outline{Generation: 3, Labels: labels}}}, false},
		"status changed after a refused label": {pendingResults{subject: cart, write: &write{oldVersion: "6", outline: engine.Outline{Generation: 2}}}, false},
	} {
		if got := c.pendingResults.confirmedBy(stored); got != c.want || c.pendingResults.confirmedBy(nil) {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func testReview(t testing.TB, group, kind string) *engine.Request {
	t.Helper()
	request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "r", "operation": "CREATE", "kind": {"group": %q, "version": "v1", "kind": %q}, "namespace": "shop",
		"object": {"metadata": {"name": "cart", "uid": "u"}}}}`, group, kind))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestTheQueueIsBoundedAndWhatChangesNothingCostsNoRead(t *testing.T) {
	c := NewCollector(mustWriter(t, "--report-queue-size=2", "--report-results=fail"))
	passed := engine.Response{Results: []engine.Result{{Rule: check, Status: engine.Pass}}}
	c.Observe(t.Context(), testReview(t, "wgpolicyk8s.io", "PolicyReport"), passed)
	c.Observe(t.Context(), testReview(t, "", "Event"), passed)
	for range 5 {
		c.Observe(t.Context(), testReview(t, "", "ConfigMap"), passed)
	}
	c.Record(cart, passed.Results[0])
	if c.Dropped() != 3 || c.pending.Load() != 3 {
		t.Errorf("%d dropped and %d pending, want 3 of each", c.Dropped(), c.pending.Load())
	}
	if c.flush(t.Context(), time.Now().Add(time.Minute)); c.pending.Load() != 0 || len(c.held) != 0 {
		t.Errorf("%d results about %d objects are left", c.pending.Load(), len(c.held))
	}
}

func BenchmarkObserve(b *testing.B) {
	c, request := NewCollector(mustWriter(b)), testReview(b, "", "Pod")
	var response engine.Response
	for i := range 20 {
		response.Results = append(response.Results, engine.Result{Rule: check, Status: engine.Pass, Message: fmt.Sprintf("validation rule 'check-%d' passed.", i)})
	}
	for b.Loop() {
		c.Observe(b.Context(), request, response)
		c.inbox = c.inbox[:0]
		c.pending.Store(0)
	}
}
