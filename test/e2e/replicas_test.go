package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

var quickElection = []string{"--leader-lease-duration=4s", "--leader-renew-deadline=3s", "--leader-retry-period=250ms"}

// leaders returns those of the running replicas that say that they lead.
func (e *env) leaders(replicas ...*localcluster.Webhook) []*localcluster.Webhook {
	e.t.Helper()
	return slices.DeleteFunc(slices.Clone(replicas), func(w *localcluster.Webhook) bool {
		leading, _ := e.sumSamples(w, "sluice_leader")
		return leading == 0
	})
}

// awaitLeaders waits until exactly n of the running replicas lead, and returns them.
func (e *env) awaitLeaders(n int, replicas ...*localcluster.Webhook) (leaders []*localcluster.Webhook) {
	e.t.Helper()
	e.eventually(func() error {
		if leaders = e.leaders(replicas...); len(leaders) != n {
			return fmt.Errorf("%d replicas lead, want %d", len(leaders), n)
		}
		return nil
	})
	return leaders
}

func TestThreeReplicasUnderLoad(t *testing.T) {
	e := newEnv(t)
	service := e.startReplicas(3, slices.Concat(quickElection, []string{"--shutdown-delay=5s", "--tls-ca-overlap=6s", "--tls-check-interval=200ms"})...)
	e.applyPolicy(loadPolicy)
	load := e.startLoad()

	for _, w := range service.replicas {
		e.eventually(func() error {
			if reviews, _ := e.sumSamples(w, "sluice_admission_reviews_total"); reviews == 0 {
				return errors.New("the replica that is next to restart gets no load")
			}
			return nil
		})
		service.stop(w, load)
		service.start(w)
	}
	load.awaitVerdicts()
	load.endFlawlessPhase("rolling restart")

	// The reviews that are sent to the dead replica fail, and so refuse their requests.
	leader := e.awaitLeaders(1, service.replicas...)[0]
	leader.Kill()
	e.awaitLeaders(1, slices.DeleteFunc(slices.Clone(service.replicas), func(w *localcluster.Webhook) bool { return w == leader })...)
	load.awaitVerdicts()
	service.start(leader)
	load.endPhase("SIGKILL of the leader")

	// The restart of a replica that does not lead also has the paths' secret replaced.
	secret := e.secretPrefix()
	service.stop(leader, load)
	service.start(leader)
	e.awaitNewSecret(secret)
	load.awaitVerdicts()
	load.endFlawlessPhase("new secret")

	old := e.deleteTLSSecret()
	e.awaitNewCA(old, service.replicas...)
	load.awaitVerdicts()
	load.endFlawlessPhase("CA rotation")

	load.verify()
}

// heldPolicy generates a LimitRange for each ConfigMap named held-*.
const heldPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS-held}
spec:
  rules:
    - name: work
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["held-*"]}}]}
      generate: {apiVersion: v1, kind: LimitRange, namespace: $NS, name: "{{ request.object.metadata.name }}", data: {spec: {limits: []}}}`

func TestAnAPIServerRestartLosesNoWork(t *testing.T) {
	e := newEnv(t)
	service := e.startReplicas(2, slices.Concat(quickElection, []string{"--background-backoff-max=1s"})...)
	e.applyPolicy(loadPolicy + "\n---" + heldPolicy)
	// Whatever the load has under way at that moment, this work is sure to span the restart.
	lift := e.refuse("CREATE", "", "limitranges")
	e.putValue("held-a", "1")
	e.awaitTriggers(1, sluicev1.Failed, "refused by the test")
	load := e.startLoad()
	load.awaitVerdicts()
	load.endFlawlessPhase("before the restart")

	load.awaitVerdicts()
	e.must(e.RestartAPIServer(e.ctx, func() error {
		return localcluster.Await(e.ctx, func(ctx context.Context) error {
			if len(e.leaders(service.replicas...)) > 0 {
				return errors.New("a replica leads without a Lease")
			}
			if len(load.current().failures) == 0 {
				return errors.New("the load has not met the outage")
			}
			return errors.Join(service.replicas[0].Ready(ctx), service.replicas[1].Ready(ctx))
		})
	}))
	load.awaitVerdicts()
	load.endPhase("restart")

	load.awaitVerdicts()
	load.endFlawlessPhase("after the restart")
	lift()
	load.verify()
	e.eventually(func() error {
		_, err := e.Client.CoreV1().LimitRanges(e.ns).Get(e.ctx, "held-a", metav1.GetOptions{})
		return err
	})
}

func TestADeposedLeaderWritesNoMore(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	// No renewal is due, so none can tell the leader.
	deposed := e.startWebhook(viaProxy, "--leader-lease-duration=1h", "--leader-renew-deadline=30m", "--leader-retry-period=10m")
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))
	giveLease := func(holder string) {
		_, err := e.Client.CoordinationV1().Leases(localcluster.Namespace).Patch(e.ctx, "sluice-leader", types.MergePatchType,
			fmt.Appendf(nil, `{"spec":{"holderIdentity":%q}}`, holder), metav1.PatchOptions{})
		e.must(err)
	}

	// The pass is held at its second object, with a third and its inventory still to write.
	var objects atomic.Int32
	over := make(chan struct{})
	release := sync.OnceFunc(func() { close(over) })
	defer release()
	proxy.Intercept(func(w *localcluster.Write) {
		switch {
		case !e.ofWork(w) || strings.HasPrefix(w.Resource, "updaterequests"):
		case objects.Load() >= 2:
			t.Errorf("the deposed leader went on to %s %s", w.Verb, w.Resource)
		case w.Resource == "configmaps" && objects.Add(1) == 2:
			<-over
			w.Drop()
		}
	})
	e.putValue("in-list", "a,b,c")
	e.eventually(func() error {
		if objects.Load() < 2 {
			return errors.New("the pass has not reached its second object")
		}
		return nil
	})
	giveLease("another")
	e.awaitLeaders(0, deposed)
	release()
	e.must(deposed.Ready(e.ctx))

	e.startWebhook(quickElection...)
	giveLease("")
	e.awaitOutputs("a=made", "b=made", "c=made")
	e.awaitInventory("a=Applied", "b=Applied", "c=Applied")
}
