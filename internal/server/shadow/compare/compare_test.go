package compare

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

func summary(r *Record) string {
	text := fmt.Sprint(r.Requests)
	for _, d := range r.Disagreements {
		text += fmt.Sprintf(" %s:%s*%d", d.Rule, d.Difference, d.Count)
	}
	for reason := range r.Uncompared {
		text += " " + string(reason)
	}
	return text
}

func TestConclude(t *testing.T) {
	enforced, audited := &denial{rule: ruleKey{name: "e"}, enforced: true}, &denial{rule: ruleKey{name: "a"}}
	denies := map[ruleKey]outcome{enforced.rule: {violated: true, blocks: true}}
	audits := map[ruleKey]outcome{audited.rule: {violated: true}}
	for name, c := range map[string]struct {
		outcomes map[ruleKey]outcome
		denials  []*denial
		found    fate
		want     string
	}{
		"both admit":                              {nil, nil, stored, "1"},
		"both deny":                               {denies, []*denial{enforced}, absent, "1"},
		"only Sluice denies":                      {denies, nil, stored, "1 e:SluiceDenies*1"},
		"only Kyverno denies":                     {nil, []*denial{enforced}, absent, "1 e:KyvernoDenies*1"},
		"an audited rule is not blamed":           {audits, []*denial{audited, enforced}, absent, "1 e:KyvernoDenies*1"},
		"only Kyverno enforces a violated rule":   {map[ruleKey]outcome{enforced.rule: {violated: true}}, []*denial{enforced}, absent, "1 e:KyvernoDenies*1"},
		"the denial was of another update":        {nil, []*denial{enforced}, stored, "1"},
		"another user has made the denied change": {denies, []*denial{enforced}, stored, "1"},
		"a later update hides the answer":         {nil, []*denial{enforced}, overwritten, "0 ChangedAgain"},
		"no Event is no proof of agreement":       {denies, nil, absent, "0 NotStored"},
		"the object cannot be read":               {denies, nil, unreadable, "0 Unreadable"},
	} {
		var s session
		s.conclude(&review{key: requestKey{operation: admissionv1.Update}, outcomes: c.outcomes, denials: c.denials}, c.found)
		if got := summary(&s.unsaved.Record); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestADenialWithoutAReviewCountsOnce(t *testing.T) {
	now := time.Now()
	denied := unsaved{unclaimed: []*denial{{id: "1", at: now, rule: ruleKey{name: "e"}, enforced: true}}}
	for name, c := range map[string]struct {
		replicas []unsaved
		want     string
	}{
		"no replica reviewed it":      {[]unsaved{denied, denied}, "0 e:SluiceExempts*1"},
		"another replica reviewed it": {[]unsaved{{claimed: []string{"1"}}, denied}, "0"},
		"the review may be dropped":   {[]unsaved{{overloaded: now}, denied}, "0"},
		"Sluice was not called yet":   {[]unsaved{{unclaimed: []*denial{{id: "1", at: now, mutating: true}}}}, "0 DeniedEarly"},
	} {
		var s Stored
		for i := range c.replicas {
			s.add(&c.replicas[i])
		}
		if got := summary(&s.Record); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAReviewClaimsDenialsThatComeAfterItIsCompared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := &engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: "p"}}
		rule, pod := ruleKey{policy: policy.Key, name: "e"}, engine.Ref{APIVersion: "v1", Kind: "Pod", Name: "a"}
		s := &session{pending: map[requestKey]*review{}, called: time.Now().Add(-time.Minute)}
		s.addReview(&review{
			key:    requestKey{instance: instance{objectKey: keyOfObject(pod)}, operation: admissionv1.Create},
			object: pod, at: time.Now(), unread: NoTrace,
			asked:    []*engine.Set{engine.NewSet(policy)},
			outcomes: map[ruleKey]outcome{rule: {violated: true, blocks: true}},
		})
		// The first may be of an earlier attempt, or of another policy.
		for _, id := range []string{"first", "second"} {
			s.denials = append(s.denials, &denial{id: id, at: time.Now(), rule: rule, object: pod, enforced: true})
			s.round(t.Context())
			time.Sleep(interval)
		}
		time.Sleep(time.Minute)
		s.round(t.Context())

		var all Stored
		all.add(&s.unsaved)
		if got := summary(&all.Record); got != "1" || len(s.pending) > 0 {
			t.Errorf("got %q with %d reviews pending, want one request that agrees and none pending", got, len(s.pending))
		}
	})
}

func TestTheRecordFitsInAConfigMap(t *testing.T) {
	const rules = 5000
	var u unsaved
	long := strings.Repeat("x", 240)
	for i := range rules {
		u.claimed = append(u.claimed, fmt.Sprintf("%012d", i))
		policy := engine.Key{Kind: "Policy", Namespace: long[:63], Name: fmt.Sprint(long, i)}
		u.disagree(ruleKey{policy, long + long}, SluiceDenies, engine.Ref{Kind: long, Name: long}, time.Now())
	}
	var s Stored
	s.add(&u)
	text, err := json.Marshal(s)
	if counted := s.Record.Omitted + int64(len(s.Record.Disagreements)); err != nil || len(text) > 1<<19 || counted != rules {
		t.Errorf("got %d bytes that count %d disagreements, and %v", len(text), counted, err)
	}
}
