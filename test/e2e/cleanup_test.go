package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clocktesting "k8s.io/utils/clock/testing"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/cleanup"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/localcluster"
)

const cleanupLabel = `rbac.sluice.dev/aggregate-to-cleanup: "true"`

// doomedPolicy deletes the ConfigMaps of the test's namespace whose value is "old".
func doomedPolicy(schedule, annotations string) string {
	return fmt.Sprintf(`
apiVersion: policies.kyverno.io/v1
kind: NamespacedDeletingPolicy
metadata: {name: doomed, namespace: $NS, annotations: {%s}}
spec:
  schedule: %q
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  conditions: [{name: old, expression: "object.data.v == 'old'"}]
`, annotations, schedule)
}

func (e *env) putOld(names ...string) {
	e.t.Helper()
	for _, name := range names {
		e.putValue(name, "old")
	}
}

func (e *env) scheduleStatus(policy *unstructured.Unstructured) (status kyvernov2.ScheduleStatus) {
	e.t.Helper()
	stored, err := e.resource(policy.GetAPIVersion(), policy.GetKind(), policy.GetNamespace()).Get(e.ctx, policy.GetName(), metav1.GetOptions{})
	e.must(err)
	fields, _ := stored.Object["status"].(map[string]any)
	e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
	return status
}

// scheduling is a Scheduler in the test's process, with Sluice's rights and a fake clock.
type scheduling struct {
	*env
	dependencies cleanup.Dependencies
	clock        *clocktesting.FakeClock
	policy       *unstructured.Unstructured
}

type unobserved struct{}

func (unobserved) CleanedUp(*engine.Program, engine.Ref)             {}
func (unobserved) CleanupFailed(*engine.Program, engine.Ref, string) {}
func (unobserved) Attempted(cleanup.Attempt)                         {}

func (e *env) newScheduling(proxy *localcluster.Proxy) *scheduling {
	config, err := clientcmd.BuildConfigFromFlags("", proxy.Kubeconfig)
	e.must(err)
	client, err := cluster.New(config, cluster.Options{})
	e.must(err)
	account, err := cleanup.NewAccount(config, localcluster.Namespace, cluster.Options{})
	e.must(err)
	filters, err := filter.New(client, localcluster.Namespace, filter.Options{Resources: "[ConfigMap,*,filtered]"})
	e.must(err)
	judge := engine.New(account.Lookups(client), engine.Options{})
	policies := policycache.New(client, judge, "")
	e.runPart(policies.Run)
	clock := clocktesting.NewFakeClock(time.Now())
	return &scheduling{env: e, clock: clock, dependencies: cleanup.Dependencies{
		Engine: judge, Account: account, Client: client.Dynamic(), Policies: policies,
		Filter: filters, Events: unobserved{}, Meter: unobserved{}, Clock: clock,
	}}
}

// runPart runs a part until stop is called or the test ends.
func (e *env) runPart(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(e.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			e.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	e.t.Cleanup(stop)
	return stop
}

// lead starts a new Scheduler, as a new leader would.
func (s *scheduling) lead() (stop func()) { return s.runPart(cleanup.NewScheduler(s.dependencies).Run) }

// await waits for a status. The clock moves on an hour at each look, which fires any timer.
func (s *scheduling) await(holds func(kyvernov2.ScheduleStatus) bool) (status kyvernov2.ScheduleStatus) {
	s.t.Helper()
	s.eventually(func() error {
		s.clock.Step(time.Hour)
		if status = s.scheduleStatus(s.policy); !holds(status) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	return status
}

// skipYears moves the clock to the start of a later year, and returns that time.
func (s *scheduling) skipYears(years int) time.Time {
	moment := time.Date(s.clock.Now().Year()+years, 1, 1, 0, 0, 0, 0, time.UTC)
	s.clock.SetTime(moment)
	return moment
}

// expectRun waits for a run that began after a moment, and checks its result and the next run's time.
func (s *scheduling) expectRun(after time.Time, want string) {
	s.t.Helper()
	status := s.await(func(status kyvernov2.ScheduleStatus) bool {
		return status.LastRun != nil && !status.LastRun.StartTime.Time.Before(after)
	})
	run := status.LastRun
	var got []string
	for i, objects := range [][]kyvernov2.CleanupObject{run.Deleted, run.WouldDelete, run.Failed} {
		for _, object := range objects {
			got = append(got, []string{"deleted:", "would:", "failed:"}[i]+object.Name)
		}
	}
	if strings.Join(got, " ") != want || run.DeletedCount+run.WouldDeleteCount+run.FailedCount != int64(len(got)) {
		s.t.Fatalf("the run was %+v, want %s", run, want)
	}
	if next := status.NextExecutionTime; next == nil || !next.Time.Equal(after.AddDate(1, 0, 0)) {
		s.t.Fatalf("the run after that of %v is due at %v", after, next)
	}
}

func TestScheduledRuns(t *testing.T) {
	e := newEnv(t)
	proxy, _ := e.startProxy()
	s := e.newScheduling(proxy)
	stop := s.lead()
	e.putOld("a", "filtered")
	e.putValue("young", "new")

	t.Log("A schedule that no date fits has no next run.")
	s.policy = e.apply(doomedPolicy("0 0 1 1 * 2099", ""))[0]
	s.await(func(status kyvernov2.ScheduleStatus) bool { return status.NextExecutionTime != nil })
	e.apply(doomedPolicy("0 0 30 2 *", ""))
	s.skipYears(5)
	if status := s.await(func(status kyvernov2.ScheduleStatus) bool { return status.NextExecutionTime == nil }); status.LastRun != nil {
		t.Fatalf("a policy that was never due ran: %+v", status.LastRun)
	}

	t.Log("Missed times cause one run. Sluice's own right to delete ConfigMaps does not serve it.")
	missed := s.skipYears(1)
	e.apply(doomedPolicy("@yearly", ""))
	s.expectRun(missed, "failed:a")

	t.Log("The schedule outlives the failure, and a dry run only reports.")
	e.grantCleanup(cleanupLabel, "", "configmaps")
	e.apply(doomedPolicy("@yearly", `sluice.dev/dry-run: "true"`))
	s.expectRun(s.skipYears(1), "would:a")
	e.awaitLeft("v1", "ConfigMap", "a filtered young")

	t.Log("An exception that is not in force stops the policy, and the status names it.")
	exception := e.apply(`{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: keep, namespace: $NS},
  spec: {policyRefs: [{kind: NamespacedDeletingPolicy, name: doomed}]}}`)[0]
	e.apply(doomedPolicy("@yearly", ""))
	s.expectRun(s.skipYears(1), "failed:")
	e.expectText(e.scheduleStatus(s.policy).LastRun.Failed[0].Message, "/keep names this policy and is not in force")
	e.must(e.Delete(e.ctx, exception))

	t.Log("An object that changes before its delete is judged again, and one that cannot be judged stays.")
	stop()
	e.apply(doomedPolicy("0 0 1 1 *", ""))
	e.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: empty, namespace: $NS}}")
	e.putOld("changed", "replaced", "touched")
	var disturbed sync.Map
	proxy.Intercept(func(w *localcluster.Write) {
		if _, again := disturbed.LoadOrStore(w.Verb+w.Name, true); again || w.Verb != "delete" {
			return
		}
		var err error
		switch w.Name {
		case "changed":
			err = e.tryPutValue(w.Name, "new")
		case "replaced":
			err = errors.Join(e.Client.CoreV1().ConfigMaps(e.ns).Delete(e.ctx, w.Name, metav1.DeleteOptions{}), e.tryPutValue(w.Name, "new"))
		case "touched":
			err = e.tryPutValue(w.Name, "old", "labels: {touched: once}")
		}
		if err != nil {
			t.Error(err)
		}
	})
	stop = s.lead()
	s.expectRun(s.skipYears(1), "deleted:a deleted:touched failed:empty")
	e.awaitLeft("v1", "ConfigMap", "changed empty filtered replaced young")
	e.dropValue("empty")

	t.Log("A new leader finishes the run of one that stopped halfway.")
	e.putOld("b", "c", "d")
	var halfway atomic.Bool
	stopped := make(chan struct{})
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Name == "c" && halfway.CompareAndSwap(false, true) {
			<-stopped
			w.Drop()
		}
	})
	due := s.skipYears(1)
	s.await(func(kyvernov2.ScheduleStatus) bool { return halfway.Load() })
	stop()
	close(stopped)
	e.awaitLeft("v1", "ConfigMap", "c changed d filtered replaced young")
	s.lead()
	s.expectRun(due, "deleted:c deleted:d")

	t.Log("A status that cannot be written is tried again, and repeats no run.")
	e.putOld("e")
	var refused atomic.Int32
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Subresource == "status" && refused.Add(1) <= 2 {
			w.Drop()
		}
	})
	s.expectRun(s.skipYears(1), "deleted:e")
}

func TestCleanupInTheServer(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook("--kyverno-names", "--omit-events=")
	e.grantCleanup(cleanupLabel, "", "configmaps")
	e.putOld("a")
	e.putValue("young", "new")
	policy := e.apply(doomedPolicy("* * * * * * *", ""))[0]
	e.awaitLeft("v1", "ConfigMap", "young")
	e.awaitSamples(webhook, map[string]string{
		"sluice_cleanup_deleted_total policy=doomed resource=configmaps":          "1",
		"kyverno_deleting_controller_deletedobjects_total resource_namespace=$NS": "1",
	})
	e.eventually(func() error {
		out, err := e.Kubectl(e.ctx, "-n", e.ns, "get", "events,ndpol", "-o", "yaml")
		for _, want := range []string{"successfully deleted the target resource", "kyverno-cleanup", "ready: true", "nextExecutionTime"} {
			if !strings.Contains(out, want) {
				return fmt.Errorf("%q is missing from %s (%w)", want, out, err)
			}
		}
		return nil
	})
	e.must(e.Delete(e.ctx, policy))
	e.awaitSamples(webhook, map[string]string{"sluice_cleanup_deleted_total": "absent"})
}

func TestCleanupTellsAMissingOwnerFromAnUnservedResource(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.grantCleanup(cleanupLabel, "", "configmaps")
	for name, owner := range map[string]string{"orphan": "configmaps/gone", "owned": "configmaps/owned", "in-doubt": "unserved/gone"} {
		e.putValue(name, owner)
	}
	const orphaned = "resource.Get('v1', object.data.v.split('/')[0], object.data.v.split('/')[1]) == null"
	policy := e.apply(strings.Replace(doomedPolicy("* * * * * * *", ""), "object.data.v == 'old'", orphaned, 1))[0]
	e.eventually(func() error {
		if status := e.scheduleStatus(policy); status.LastRun == nil {
			return errors.New("the policy has not run")
		}
		return nil
	})
	e.awaitLeft("v1", "ConfigMap", "in-doubt owned")
}
