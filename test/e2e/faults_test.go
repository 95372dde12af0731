package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// startProxy returns a proxy, and the flag that leads a webhook through it.
func (e *env) startProxy() (*localcluster.Proxy, string) {
	e.t.Helper()
	proxy, err := e.NewProxy()
	e.must(err)
	e.t.Cleanup(func() {
		for _, w := range e.webhooks {
			w.Kill() // or its watches would hold the proxy open
		}
		proxy.Close()
	})
	return proxy, "--kubeconfig=" + proxy.Kubeconfig
}

// awaitIdle waits until no work is left.
func (e *env) awaitIdle() {
	e.t.Helper()
	e.awaitIdleOr(nil)
}

func (e *env) awaitIdleOr(done <-chan struct{}) {
	e.t.Helper()
	requests := e.resource(sluicev1.SchemeGroupVersion.String(), sluicev1.UpdateRequestKind, localcluster.Namespace)
	e.eventually(func() error {
		select {
		case <-done:
			return nil
		default:
		}
		list, err := requests.List(e.ctx, metav1.ListOptions{LabelSelector: "!" + sluicev1.LabelFinishedAt})
		if err == nil && len(list.Items) > 0 {
			err = fmt.Errorf("%d requests are unfinished, among them %v", len(list.Items), list.Items[0].Object)
		}
		return err
	})
}

// ofWork tells the writes of background work from those of Leases, Events and status.
func (e *env) ofWork(w *localcluster.Write) bool {
	return w.Namespace == e.ns && w.Resource == "configmaps" || w.APIGroup == sluicev1.GroupName && w.Verb != "deletecollection"
}

// postUntilStored creates a ConfigMap as a client that retries would.
func (e *env) postUntilStored(name string) error {
	return localcluster.Await(e.ctx, func(context.Context) error {
		if _, err := e.postValue(name); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

func TestAKillDuringABurstLosesNothing(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", echoRule))

	const clients, each = 4, 10
	var made atomic.Int32
	var group errgroup.Group
	var outputs, entries []string
	for c := range clients {
		var names []string
		for i := range each {
			name := fmt.Sprintf("in-%d%d", c, i)
			names, outputs, entries = append(names, name), append(outputs, name+"=1"), append(entries, name+"=Applied")
		}
		group.Go(func() error {
			for _, name := range names {
				if err := e.postUntilStored(name); err != nil {
					return err
				}
				if made.Add(1) == clients*each/2 {
					webhook.Kill()
					if err := webhook.Start(e.ctx); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	e.must(group.Wait())
	e.awaitOutputs(outputs...)
	e.awaitInventory(entries...)
}

func TestAKillBetweenAnyTwoWrites(t *testing.T) {
	e := newEnv(t)
	policy := backgroundPolicy("", "", strings.Replace(fanOutRule, "{v: made}", `{v: "{{ request.object.data.v }}"}`, 1))
	e.killAtEveryWrite(policy)
}

// killAtEveryWrite edits a trigger again and again, so that each pass updates one
// object, creates one and prunes one. It kills the webhook at the first write of
// the first edit's work, before the API server has it and after, then at the
// second write, and so on until the work gets by.
//
// The policy, of any kind, must keep a ConfigMap out-X for each X in the list
// data.v of the ConfigMap in-list, with that whole list as its own data.v.
func (e *env) killAtEveryWrite(manifest string) {
	proxy, viaProxy := e.startProxy()
	flags := []string{viaProxy, "--status-interval=20ms", shortConfirmation}
	webhook := e.startWebhook(flags...)
	policy := e.apply(manifest)[0]

	value, tries := "kept,n0", 0
	e.eventually(func() error { // until the policy is in force
		tries++
		e.putValue("in-list", value, fmt.Sprintf("labels: {try: n%d}", tries))
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Get(e.ctx, "out-n0", metav1.GetOptions{})
		return err
	})
	e.awaitIdle()
	kept, created := e.storedConfigMap("out-kept").UID, int64(2)

	var hit []string
	for round := 0; ; round++ {
		nth, after := round/2+1, round%2 == 1
		var mu sync.Mutex
		var seen []string
		killed := make(chan struct{})
		proxy.Intercept(func(w *localcluster.Write) {
			if !e.ofWork(w) {
				return
			}
			mu.Lock()
			seen = append(seen, w.Verb+" "+w.Resource)
			n := len(seen)
			mu.Unlock()
			if n == nth {
				if after {
					w.Forward()
				}
				webhook.Kill()
				w.Drop()
				close(killed)
			}
		})
		name := fmt.Sprint("n", round+1)
		value, created = "kept,"+name, created+1
		refused := e.tryPutValue("in-list", value)
		if refused == nil {
			e.awaitIdleOr(killed)
		}
		proxy.Intercept(nil)
		mu.Lock()
		writes := slices.Clone(seen)
		mu.Unlock()
		if len(writes) >= nth {
			<-killed
			hit = append(hit, writes[nth-1])
			e.t.Logf("killed at write %d (%s), forwarded: %t", nth, writes[nth-1], after)
			e.must(webhook.Start(e.ctx, flags...))
		}
		// Its work was not stored, and the user tries again. A policy that fails open has admitted it all the same.
		if refused != nil || round == 0 {
			e.eventually(func() error { return e.tryPutValue("in-list", value, "labels: {try: again}") })
		}
		e.awaitIdle()
		e.awaitOutputs("kept="+value, name+"="+value)
		e.awaitInventory("kept=Applied", name+"=Applied")
		if len(writes) < nth {
			break
		}
	}
	for _, write := range []string{"create updaterequests", "update configmaps", "create configmaps", "delete configmaps", "update inventories", "patch updaterequests"} {
		if !slices.Contains(hit, write) {
			e.t.Errorf("no kill hit %q, only %q", write, hit)
		}
	}
	if e.storedConfigMap("out-kept").UID != kept {
		e.t.Error("the object that was always wanted has been replaced")
	}

	// A kill may lose the latest counts, but nothing may be counted twice.
	e.must(webhook.Stop())
	stored, err := e.resource(policy.GetAPIVersion(), policy.GetKind(), policy.GetNamespace()).Get(e.ctx, policy.GetName(), metav1.GetOptions{})
	e.must(err)
	if counted, _, _ := unstructured.NestedInt64(stored.Object, "status", "resourcesGeneratedCount"); counted < 1 || counted > created {
		e.t.Errorf("status counts %d generated objects, and %d were made", counted, created)
	}
}

func TestLostRepliesAndConflictsDoubleNothing(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy, "--dispatch-backoff-initial=50ms")
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))

	// The first write of each sort is disturbed.
	var disturbed sync.Map
	proxy.Intercept(func(w *localcluster.Write) {
		if _, again := disturbed.LoadOrStore(w.Verb+w.Resource, true); again || !e.ofWork(w) {
			return
		}
		if w.Verb == "update" {
			w.Conflict()
		} else {
			w.Forward()
			w.Drop()
		}
	})
	e.putValue("in-list", "a,b")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitInventory("a=Applied", "b=Applied")
	e.putValue("in-list", "b,c")
	e.awaitTriggers(2, sluicev1.Completed, "")
	e.awaitOutputs("b=made", "c=made")
	e.awaitInventory("b=Applied", "c=Applied")
	var list sluicev1.UpdateRequestList
	if text := e.listRecords(sluicev1.UpdateRequestKind, &list); len(list.Items) != 2 {
		t.Errorf("want a request for each of two writes: %s", text)
	}
}

func TestAStormOnOneTriggerIsCoalesced(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy)
	e.applyPolicy(backgroundPolicy("", "", echoRule))

	// The first pass is held up until the storm is over.
	var writes atomic.Int32
	over := make(chan struct{})
	release := sync.OnceFunc(func() { close(over) })
	defer release()
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Resource == "configmaps" && w.Namespace == e.ns {
			writes.Add(1)
			<-over
		}
	})
	const updates = 30
	for i := range updates + 1 {
		e.putValue("in-a", fmt.Sprint(i))
	}
	release()
	e.awaitIdle()
	e.awaitOutputs(fmt.Sprint("in-a=", updates))
	if got := writes.Load(); got > 2 {
		t.Errorf("the object was written %d times, want once for the first state and once for the last", got)
	}
}

func TestATriggerIsRecreatedUnderItsName(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy)
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))
	e.putValue("in-list", "both,old")
	e.awaitIdle()

	// The deletion's work is still unfinished when the namesake comes.
	var blocked atomic.Bool
	blocked.Store(true)
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Verb == "delete" && w.Resource == "configmaps" && blocked.Load() {
			w.Drop()
		}
	})
	e.dropValue("in-list")
	e.awaitInventory("both=Deleting", "old=Deleting")
	e.putValue("in-list", "both,new")
	e.awaitInventory("both=Applied", "new=Applied", "old=Deleting")
	blocked.Store(false)
	e.awaitIdle()
	e.awaitOutputs("both=made", "new=made")
	e.awaitInventory("both=Applied", "new=Applied")
	if got, want := e.storedConfigMap("out-both").Labels["generate.kyverno.io/trigger-uid"], e.storedConfigMap("in-list").UID; got != string(want) {
		t.Errorf("the shared object belongs to %s, want %s", got, want)
	}
	e.dropValue("in-list")
	e.awaitOutputs()
	e.awaitInventory()
}

func TestAnEvictionFiresARuleUnconfirmed(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(strings.Replace(backgroundPolicy("", "", `generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS,
        name: "out-{{ request.name }}", data: {data: {v: "{{ request.object.kind }}"}}}`), "[ConfigMap]", "[Pod/eviction]", 1))
	for _, name := range []string{"in-dry", "in-real"} {
		e.apply("{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", namespace: $NS}, spec: {containers: [{name: c, image: none}]}}")
	}
	pods := e.Client.CoreV1().Pods(e.ns)
	// An Eviction can ask for a dry run in its body, where the review does not show it.
	e.must(pods.EvictV1(e.ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Name: "in-dry"}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}))
	e.must(pods.EvictV1(e.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "in-real"}}))
	e.awaitIdle()
	e.awaitOutputs("in-real=Eviction")
}
