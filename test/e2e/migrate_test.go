package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/test/fakekyverno"
	"sluice.dev/sluice/test/localcluster"
)

// nativePolicies has a pair as Kyverno generates it, and a policy of the user's own.
const nativePolicies = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: cpol-old, labels: {app.kubernetes.io/managed-by: kyverno}}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [services]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: cpol-old-binding, labels: {app.kubernetes.io/managed-by: kyverno}}
spec: {policyName: cpol-old, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: cpol-mine}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [services]}]}
  validations: [{expression: "true"}]
`

// move is a cluster in which Sluice stands by beside the stand-in for Kyverno.
type move struct {
	*env
	kyverno *fakekyverno.Kyverno
	// program is built before any traffic starts. It runs in dir, where its backups go.
	program, dir string
}

func newMove(t *testing.T) *move {
	t.Helper()
	e := newEnv(t)
	program := commandLine(t)
	kyverno, err := fakekyverno.Install(e.ctx, e.Cluster)
	e.must(err)
	t.Cleanup(func() { e.must(kyverno.Stop()) })
	m := &move{env: e, kyverno: kyverno, program: program, dir: t.TempDir()}
	// Helm has just replaced these two. The rest of deploy/ is installed.
	crds := filepath.Join(repoRoot, "deploy", "crds")
	m.kubectl("apply", "--server-side", "--force-conflicts",
		"-f", filepath.Join(crds, "kyverno.io_clusterpolicies.yaml"), "-f", filepath.Join(crds, "wgpolicyk8s.io_policyreports.yaml"))
	e.apply(nativePolicies)
	e.startProgram(releaseBinary)
	return m
}

func (m *move) kubectl(args ...string) string {
	m.t.Helper()
	out, err := m.Kubectl(m.ctx, args...)
	m.must(err)
	return out
}

func (m *move) command(kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.ctx, m.program, append([]string{"migrate", "--timeout=3m", "--kubeconfig", kubeconfig}, args...)...)
	cmd.Dir = m.dir
	return cmd
}

// migrate runs the command, and checks its exit code and a part of its output.
func (m *move) migrate(code int, want string, args ...string) {
	m.t.Helper()
	cmd := m.command(m.Kubeconfig, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), want) {
		m.t.Fatalf("migrate %v: want exit code %d and %q, got %v:\n%s", args, code, want, err, out)
	}
	m.t.Logf("migrate %v:\n%s", args, out)
}

// standing is all that a move changes, other than the objects of the traffic.
type standing struct {
	Phase           handover.Phase
	Replicas        map[handover.Role]int32
	KyvernoWebhooks bool
	// Recorded are the replicas that the way back would restore.
	Recorded map[handover.Role]int32
	Native   []string
}

func (m *move) standing() standing {
	m.t.Helper()
	replicas := func(controllers []handover.Controller) map[handover.Role]int32 {
		byRole := map[handover.Role]int32{}
		for _, c := range controllers {
			if c.Replicas > 0 {
				byRole[c.Role] = c.Replicas
			}
		}
		return byRole
	}
	state, err := handover.NewStore(m.Client, localcluster.Namespace).Get(m.ctx)
	m.must(err)
	kyverno, err := handover.Find(m.ctx, m.Client)
	m.must(err)
	s := standing{Phase: state.Phase, Replicas: replicas(kyverno.Controllers), KyvernoWebhooks: kyverno.HasWebhooks(), Recorded: replicas(state.Controllers)}
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		list, err := m.resource("admissionregistration.k8s.io/v1", kind, "").List(m.ctx, metav1.ListOptions{})
		m.must(err)
		for _, item := range list.Items {
			s.Native = append(s.Native, item.GetName())
		}
	}
	return s
}

var (
	chartReplicas = map[handover.Role]int32{handover.Admission: 3, handover.Background: 1, handover.Reports: 1, handover.Cleanup: 1}
	noReplicas    = map[handover.Role]int32{}

	beforeMove = standing{handover.StandingBy, chartReplicas, true, noReplicas, []string{"cpol-mine", "cpol-old", "cpol-old-binding"}}
	afterMove  = standing{handover.Active, noReplicas, false, chartReplicas, []string{"cpol-mine"}}
	afterBack  = standing{handover.StandingBy, chartReplicas, true, noReplicas, []string{"cpol-mine"}}
)

func (m *move) expect(want standing) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.standing()); diff != "" {
		m.t.Fatalf("-want +got:\n%s", diff)
	}
}

// awaitReports waits until there are reports, and all are one engine's.
func (m *move) awaitReports(owner string) {
	m.t.Helper()
	m.eventually(func() error {
		reports, err := m.Dynamic.Resource(fakekyverno.Reports).Namespace(m.ns).List(m.ctx, metav1.ListOptions{})
		if err != nil || len(reports.Items) == 0 {
			return fmt.Errorf("no reports: %w", err)
		}
		for _, report := range reports.Items {
			if got := report.GetLabels()["app.kubernetes.io/managed-by"]; got != owner {
				return fmt.Errorf("the report %s is managed by %s", report.GetName(), got)
			}
		}
		return nil
	})
}

func TestMigrateThereAndBackUnderTraffic(t *testing.T) {
	m := newMove(t)

	const flux = "helm.toolkit.fluxcd.io/name"
	m.kubectl("-n", fakekyverno.Namespace, "label", "deployment", "kyverno-reports-controller", flux+"=policy")
	m.migrate(1, "flux suspend helmrelease -n kyverno policy", "--yes")
	m.kubectl("-n", fakekyverno.Namespace, "label", "deployment", "kyverno-reports-controller", flux+"-")
	unsupported := m.apply(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: broken}, spec: {rules: [
		{name: a, match: {any: [{resources: {kinds: [Service]}}]}, validate: {message: "{{ [ }}", pattern: {metadata: {name: "?*"}}}}]}}`)
	m.migrate(1, "broken is not supported", "--yes")
	m.deleteAll(unsupported)
	m.migrate(0, "Stop Kyverno's admission controller", "--dry-run")
	m.migrate(1, "nothing was changed; give --yes")
	m.migrate(0, "Nothing is left to do", "--back", "--yes")
	m.expect(beforeMove)

	traffic := m.startTraffic(50 * time.Millisecond)
	traffic.awaitServed()
	m.migrate(0, "helm uninstall -n kyverno kyverno", "--yes")
	m.expect(afterMove)
	traffic.expectNoGap("on the way to Sluice")
	m.awaitReports("sluice")

	m.migrate(0, "Kyverno is in charge", "--back", "--yes")
	m.expect(afterBack)
	traffic.expectNoGap("on the way back")
	m.awaitReports("kyverno")
	traffic.stop()

	// Work that neither engine will do fails the command, until it is dealt with. A write that was refused has none.
	shop := m.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS-shop}}`)[0]
	undone := m.apply(fmt.Sprintf(`{apiVersion: sluice.dev/v1, kind: UpdateRequest, metadata: {name: undone, namespace: sluice}, spec: {
		type: generate, policy: {apiVersion: kyverno.io/v1, kind: ClusterPolicy, name: defaults}, triggers: [
			{apiVersion: v1, kind: Namespace, name: $NS-refused, uid: a, operation: CREATE, admittedAt: %[1]q},
			{apiVersion: v1, kind: Namespace, name: $NS-shop, uid: %[2]q, operation: DELETE, admittedAt: %[1]q},
			{apiVersion: v1, kind: Namespace, name: $NS-shop, uid: %[2]q, operation: CREATE, admittedAt: %[1]q}]}}`, "2020-01-01T00:00:00.000000Z", shop.GetUID()))
	listed := "work of 1 trigger, and Kyverno's queue lacks it:\n  undone: ClusterPolicy defaults, for Namespace " + shop.GetName()
	m.migrate(1, listed, "--back", "--yes")
	m.migrate(0, listed, "--back", "--dry-run")
	m.deleteAll(undone)
	m.migrate(0, "Nothing is left to do", "--back", "--yes")

	// The backup applies both over the objects that it was made of, and in place of one that is lost.
	backups, err := filepath.Glob(filepath.Join(m.dir, "*"))
	if len(backups) != 1 {
		t.Fatalf("got %v and %v, want one backup", backups, err)
	}
	m.kubectl("delete", "clusterpolicy", "need-team")
	restore := func(file string, flags ...string) {
		t.Helper()
		m.kubectl(append([]string{"apply", "--server-side", "--force-conflicts", "-f", filepath.Join(backups[0], file)}, flags...)...)
	}
	restore("crds.yaml", "--selector=app.kubernetes.io/part-of=kyverno-crds") // all of them would take long
	restore("policies.yaml")
	restore("native-policies.yaml")
	m.eventually(func() error { return m.kyverno.Enforcing(m.ctx) })
	m.expect(beforeMove)
}

func TestMigrateProtectsCRDsFromPruning(t *testing.T) {
	const (
		argo = "argocd.argoproj.io/sync-options"
		flux = "kustomize.toolkit.fluxcd.io/prune"
		step = "Protect the CRDs"
	)
	m := newMove(t)
	expect := func(kind, name, wantArgo, wantFlux string) {
		t.Helper()
		read := func(key string) string {
			return strings.TrimSpace(m.kubectl("get", kind, name, "-o", "jsonpath={.metadata.annotations."+strings.ReplaceAll(key, ".", `\.`)+"}"))
		}
		if gotArgo, gotFlux := read(argo), read(flux); gotArgo != wantArgo || gotFlux != wantFlux {
			t.Errorf("%s %s: got %q and %q, want %q and %q", kind, name, gotArgo, gotFlux, wantArgo, wantFlux)
		}
	}
	m.apply(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: from-git}, spec: {rules: [
		{name: a, match: {any: [{resources: {kinds: [Service]}}]}, validate: {pattern: {metadata: {name: "?*"}}}}]}}`)
	// Helm installed the first of these CRDs, and nothing says what installed the second.
	const ofHelm, unmarked = "clusterpolicies.kyverno.io", "policies.kyverno.io"
	m.kubectl("annotate", "--overwrite", "crd", ofHelm, argo+"=ServerSideApply=true")

	m.migrate(0, step+" from Argo CD, Flux and Helm", "--dry-run")
	expect("crd", ofHelm, "ServerSideApply=true", "")

	m.migrate(0, "Sluice is in charge", "--yes")
	expect("crd", ofHelm, "ServerSideApply=true,Prune=false,Delete=false", "disabled")
	expect("crd", unmarked, "Prune=false,Delete=false", "disabled")
	expect("crd", "policyreports.wgpolicyk8s.io", "Prune=false,Delete=false", "disabled")
	expect("clusterpolicy", "from-git", "", "")
	if plan, err := m.command(m.Kubeconfig, "--dry-run").CombinedOutput(); err != nil || strings.Contains(string(plan), step) {
		t.Errorf("want a plan with nothing to protect, got %v:\n%s", err, plan)
	}

	m.kubectl("annotate", "crd", unmarked, flux+"-")
	m.migrate(0, step+" from Flux\n", "--yes")
	expect("crd", unmarked, "Prune=false,Delete=false", "disabled")
}

// adminProxy returns a proxy whose kubeconfig has all rights.
func (m *move) adminProxy() *localcluster.Proxy {
	m.t.Helper()
	proxy, _ := m.startProxy()
	m.apply(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: admin, namespace: $NS}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: admin, namespace: $NS}]`)
	m.awaitRight("system:serviceaccount:"+m.ns+":admin", authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
	token, err := m.Client.CoreV1().ServiceAccounts(m.ns).CreateToken(m.ctx, "admin", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	m.must(err)
	config, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	m.must(err)
	config.AuthInfos[localcluster.ServiceAccount].Token = token.Status.Token
	m.must(clientcmd.WriteToFile(*config, proxy.Kubeconfig))
	return proxy
}

// migrateKilled kills the command as soon as the API server has stored a write of its, and
// runs it again, until it ends by itself. It returns the writes.
func (m *move) migrateKilled(proxy *localcluster.Proxy, args ...string) (writes []string) {
	m.t.Helper()
	const maxWrites = 40
	for len(writes) < maxWrites {
		cmd := m.command(proxy.Kubeconfig, args...)
		var out strings.Builder
		cmd.Stdout, cmd.Stderr = &out, &out
		started := make(chan struct{})
		var killedAt atomic.Pointer[string]
		proxy.Intercept(func(w *localcluster.Write) {
			// All that the command creates are access reviews and dry runs.
			if w.Verb == "create" || w.Forward() >= http.StatusMultipleChoices {
				return
			}
			killedAt.Store(new(w.Verb + " " + w.Resource + " " + w.Name))
			<-started
			_ = cmd.Process.Kill() // Wait reports it
			w.Drop()
		})
		m.must(cmd.Start())
		close(started)
		err := cmd.Wait()
		if killedAt.Load() == nil {
			if err != nil {
				m.t.Fatalf("migrate %v after the writes %q: %v\n%s", args, writes, err, &out)
			}
			m.t.Logf("migrate %v was killed after each of:\n%s", args, strings.Join(writes, "\n"))
			return writes
		}
		writes = append(writes, *killedAt.Load())
	}
	m.t.Fatalf("migrate %v repeats writes: %q", args, writes)
	return nil
}

func TestMigrateKilledAfterEachWrite(t *testing.T) {
	m := newMove(t)
	proxy := m.adminProxy()
	// Each state lasts until the command has started again, so sparse traffic meets it.
	traffic := m.startTraffic(250 * time.Millisecond)
	// Kyverno is killed too, and leaves its webhooks behind.
	m.kyverno.Crash(true)

	writes := strings.Join(m.migrateKilled(proxy, "--yes"), "\n")
	for _, want := range []string{"update secrets sh.helm.release.v1.kyverno.v1", "patch deployments kyverno-admission-controller", "delete validatingadmissionpolicies cpol-old"} {
		if !strings.Contains(writes, want) {
			t.Errorf("the command was not killed after: %s", want)
		}
	}
	m.expect(afterMove)
	traffic.expectNoGap("on the interrupted way to Sluice")

	m.migrateKilled(proxy, "--back", "--yes")
	m.expect(afterBack)
	traffic.expectNoGap("on the interrupted way back")

	m.migrate(0, "Sluice is in charge", "--yes")
	m.expect(afterMove)
	traffic.expectNoGap("on the way from a Kyverno that is killed")

	const identities = "jsonpath={.items[*].metadata.uid}"
	policies := m.kubectl("get", "clusterpolicies", "-o", identities)
	m.must(m.kyverno.Uninstall(m.ctx))
	if left := m.kubectl("get", "clusterpolicies", "-o", identities); left != policies || len(strings.Fields(left)) != 3 {
		t.Errorf("helm uninstall changed the policies from %s to %s", policies, left)
	}
	if deleting := m.kubectl("get", "crd", "clusterpolicies.kyverno.io", "policyreports.wgpolicyk8s.io", "-o", "jsonpath={.items[*].metadata.deletionTimestamp}"); strings.TrimSpace(deleting) != "" {
		t.Errorf("helm uninstall is deleting CRDs, since %s", deleting)
	}
	traffic.expectNoGap("after helm uninstall")
	traffic.stop()

	// An object that Kyverno generated is still synchronized.
	m.kubectl("-n", traffic.tenants[0], "patch", "configmap", fakekyverno.Generated, "-p", `{"data": {"tier": "edited"}}`)
	m.eventually(func() error {
		generated, err := m.Client.CoreV1().ConfigMaps(traffic.tenants[0]).Get(m.ctx, fakekyverno.Generated, metav1.GetOptions{})
		if err == nil && generated.Data["tier"] != "standard" {
			return fmt.Errorf("the edit was not reverted: %v", generated.Data)
		}
		return err
	})
	m.migrate(1, "Install it without its other CRDs", "--back", "--yes")
}
