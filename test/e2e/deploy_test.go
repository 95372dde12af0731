package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/test/localcluster"
)

func TestPodMeetsTheRestrictedStandard(t *testing.T) {
	e := newEnv(t)
	deployment, err := e.Client.AppsV1().Deployments(localcluster.Namespace).Get(e.ctx, "sluice", metav1.GetOptions{})
	e.must(err)
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Name = "sluice"
	create := func() error {
		_, err := e.Client.CoreV1().Pods(localcluster.Namespace).Create(e.ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	e.must(create())

	pod.Spec.SecurityContext.SeccompProfile = nil
	if err := create(); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("a Pod without a seccomp profile gave %v, want the namespace to refuse it", err)
	}
}

// The API server names the FlowSchema and priority level of a request in its reply.
func TestCallsThatReviewsWaitOnHaveTheirOwnSeats(t *testing.T) {
	e := newEnv(t)
	level, err := e.Client.FlowcontrolV1().PriorityLevelConfigurations().Get(e.ctx, "sluice", metav1.GetOptions{})
	e.must(err)
	config, err := clientcmd.BuildConfigFromFlags("", e.SluiceKubeconfig)
	e.must(err)
	client, err := rest.HTTPClientFor(config)
	e.must(err)

	for call, own := range map[string]bool{
		"GET /apis":                               true,
		"GET /api/v1/namespaces":                  true,
		"GET /api/v1/namespaces/$NS":              true,
		"GET /api/v1/namespaces/$NS/configmaps/a": true,
		"POST /apis/sluice.dev/v1/namespaces/sluice/updaterequests":                true,
		"PUT /apis/coordination.k8s.io/v1/namespaces/sluice/leases/sluice-leader":  true,
		"POST /apis/authorization.k8s.io/v1/subjectaccessreviews":                  true,
		"POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations": true,
		// This one may itself wait on a review.
		"POST /api/v1/namespaces/$NS/configmaps": false,
	} {
		method, path, _ := strings.Cut(strings.ReplaceAll(call, "$NS", e.ns), " ")
		e.eventually(func() error {
			// A write without a body is classified, and then refused.
			request, err := http.NewRequestWithContext(e.ctx, method, strings.TrimSuffix(config.Host, "/")+path, http.NoBody)
			e.must(err)
			response, err := client.Do(request)
			e.must(err)
			defer response.Body.Close()
			if got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID); got == "" || (got == string(level.UID)) != own {
				return fmt.Errorf("%s ran at priority level %q; Sluice's is %s, and wanted: %t", call, got, level.UID, own)
			}
			return nil
		})
	}
}

// The image holds no zone files, so a CEL rule that names a zone would fail only there.
func TestProgramsCarryTimeZones(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"./cmd/webhook", "./cmd/sluice"} {
		cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", program)
		cmd.Dir = repoRoot
		out, err := cmd.Output()
		if !slices.Contains(strings.Fields(string(out)), "time/tzdata") {
			t.Errorf("%s does not link time/tzdata (%v)", program, err)
		}
	}
}
