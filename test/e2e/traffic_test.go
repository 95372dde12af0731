package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"sluice.dev/sluice/test/fakekyverno"
)

// maxRefusal is the longest that a move may have requests refused. It takes about two seconds,
// or six on a starved machine. This tells that from a step that waits for its time-out of 30 s.
const maxRefusal = 15 * time.Second

// traffic sends the requests that the stand-in's policies are about, and keeps count of the harm that they come to.
type traffic struct {
	e *env
	// stop ends the requests, and waits for those under way.
	stop func()

	mu sync.Mutex
	// harms has what went wrong with single requests and objects.
	harms           []string
	denied, patched int
	tenants         []string
	longestRefusal  time.Duration
	lastRefusal     error
}

// startTraffic sends each sort of Pod once a period, and a tenant every eighth period.
func (e *env) startTraffic(period time.Duration) *traffic {
	e.t.Helper()
	tr := &traffic{e: e}
	generated, err := e.Client.CoreV1().ConfigMaps("").Watch(e.ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + fakekyverno.Generated})
	e.must(err)
	var watching, sending sync.WaitGroup
	watching.Go(func() {
		for event := range generated.ResultChan() {
			if event.Type == watch.Deleted {
				tr.record(func() { tr.harm("the object generated in %s was deleted", event.Object.(*corev1.ConfigMap).Namespace) })
			}
		}
	})

	ctx, cancel := context.WithCancel(e.ctx)
	sending.Go(func() { tr.repeat(ctx, period, tr.sendViolation) })
	sending.Go(func() { tr.repeat(ctx, period, tr.sendPod) })
	sending.Go(func() { tr.repeat(ctx, 8*period, tr.sendTenant) })
	tr.stop = func() {
		cancel()
		sending.Wait()
	}
	e.t.Cleanup(func() {
		tr.stop()
		generated.Stop()
		watching.Wait()
	})
	return tr
}

func (tr *traffic) record(change func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	change()
}

func (tr *traffic) harm(format string, args ...any) {
	tr.harms = append(tr.harms, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// repeat sends requests, and measures how long in a row they are refused.
func (tr *traffic) repeat(ctx context.Context, period time.Duration, send func() (refusal error)) {
	var refusedSince time.Time
	wait.UntilWithContext(ctx, func(context.Context) {
		sent := time.Now()
		err := send()
		if err == nil {
			refusedSince = time.Time{}
			return
		}
		if refusedSince.IsZero() {
			refusedSince = sent
		}
		tr.record(func() {
			if lasted := time.Since(refusedSince); lasted > tr.longestRefusal {
				tr.longestRefusal, tr.lastRefusal = lasted, err
			}
		})
	}, period)
}

// create does not retry, so that no refusal goes unseen.
func (tr *traffic) create(resource, namespace string, object runtime.Object, dryRun bool) error {
	request := tr.e.Client.CoreV1().RESTClient().Post().NamespaceIfScoped(namespace, namespace != "").Resource(resource).MaxRetries(0)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request.Body(object).Do(tr.e.ctx).Into(object)
}

func trafficPod(labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "app-", Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Args: []string{"serve"}}}},
	}
}

func (tr *traffic) sendViolation() error {
	pod := trafficPod(nil)
	switch err := tr.create("pods", tr.e.ns, pod, true); {
	case err == nil:
		tr.record(func() { tr.harm("a Pod without a team was admitted") })
	case strings.Contains(err.Error(), "Set a team."):
		tr.record(func() { tr.denied++ })
	default:
		return err
	}
	return nil
}

// sendPod stores one Pod in ten. The others are dry runs, which need no report.
func (tr *traffic) sendPod() error {
	pod := trafficPod(map[string]string{"team": "shop"})
	if err := tr.create("pods", tr.e.ns, pod, tr.patched%10 != 0); err != nil {
		return err
	}
	tr.record(func() {
		tr.patched++
		if args := pod.Spec.Containers[0].Args; !slices.Equal(args, []string{"serve", fakekyverno.AppendedArg}) {
			tr.harm("a Pod was admitted with the args %q", args)
		}
	})
	return nil
}

func (tr *traffic) sendTenant() error {
	tenant := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: tr.e.ns + "-", Labels: map[string]string{"tenant": "true"}}}
	if err := tr.create("namespaces", "", tenant, false); err != nil {
		return err
	}
	tr.record(func() { tr.tenants = append(tr.tenants, tenant.Name) })
	return nil
}

// awaitServed waits until more requests of each kind have been answered, and every tenant so far has its object.
func (tr *traffic) awaitServed() {
	tr.e.t.Helper()
	counts := func() (c [3]int) {
		tr.record(func() { c = [3]int{tr.denied, tr.patched, len(tr.tenants)} })
		return c
	}
	before := counts()
	tr.e.eventually(func() error {
		if now := counts(); now[0] == before[0] || now[1] == before[1] || now[2] == before[2] {
			return fmt.Errorf("the counts of denials, patches and tenants went from %v to %v", before, now)
		}
		return nil
	})
	var tenants []string
	tr.record(func() { tenants = slices.Clone(tr.tenants) })
	tr.e.eventually(func() error {
		list, err := tr.e.Client.CoreV1().ConfigMaps("").List(tr.e.ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + fakekyverno.Generated})
		if err != nil {
			return err
		}
		for _, generated := range list.Items {
			tenants = slices.DeleteFunc(tenants, func(name string) bool { return name == generated.Namespace })
		}
		if len(tenants) > 0 {
			return fmt.Errorf("these tenants have no object: %v", tenants)
		}
		return nil
	})
}

// expectNoGap checks the traffic since the last call.
func (tr *traffic) expectNoGap(during string) {
	tr.e.t.Helper()
	tr.awaitServed()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if len(tr.harms) > 0 {
		tr.e.t.Errorf("%s:\n%s", during, strings.Join(tr.harms, "\n"))
	}
	if tr.longestRefusal > maxRefusal {
		tr.e.t.Errorf("%s: requests were refused for %s: %v", during, tr.longestRefusal, tr.lastRefusal)
	}
	tr.e.t.Logf("%s: %d denied, %d patched and %d tenants so far; refused for %s", during, tr.denied, tr.patched, len(tr.tenants), tr.longestRefusal)
	tr.harms, tr.longestRefusal, tr.lastRefusal = nil, 0, nil
}
