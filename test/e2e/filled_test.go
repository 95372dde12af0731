package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestSynchronizingKeepsWhatKubernetesFilledIn(t *testing.T) {
	t.Parallel()
	for _, serverSide := range []bool{false, true} {
		t.Run(fmt.Sprint("serverSide=", serverSide), func(t *testing.T) {
			e := newEnv(t)
			e.grant("", "persistentvolumeclaims")
			e.grant("", "services")
			e.grant("batch", "jobs")
			e.startWebhook(quickRepair)
			e.apply(`{apiVersion: v1, kind: Service, metadata: {name: source, namespace: $NS}, spec: {type: NodePort, ports: [{port: 80}]}}`)
			const (
				each     = `list: "[request.object.data.v]", namespace: $NS, name: out`
				metadata = `metadata: {labels: {v: "{{ element }}"}}`
			)
			e.applyPolicy(backgroundPolicy(fmt.Sprint("useServerSideApply: ", serverSide), "", `generate: {synchronize: true, foreach: [
        {`+each+`, apiVersion: v1, kind: Service, clone: {namespace: $NS, name: source}},
        {`+each+`, apiVersion: batch/v1, kind: Job, data: {`+metadata+`,
          spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}},
        {`+each+`, apiVersion: v1, kind: PersistentVolumeClaim, data: {`+metadata+`,
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}]}`))
			awaitLabel := func(apiVersion, kind, want string) {
				t.Helper()
				e.eventually(func() error {
					object, err := e.resource(apiVersion, kind, e.ns).Get(e.ctx, "out", metav1.GetOptions{})
					if err == nil && object.GetLabels()["v"] != want {
						err = fmt.Errorf("the %s has the labels %v, want v=%s", kind, object.GetLabels(), want)
					}
					return err
				})
			}
			e.putValue("in-a", "a")
			awaitLabel("batch/v1", "Job", "a")
			awaitLabel("v1", "PersistentVolumeClaim", "a")
			awaitLabel("v1", "Service", "")
			copied, err := e.Client.CoreV1().Services(e.ns).Get(e.ctx, "out", metav1.GetOptions{})
			e.must(err)

			// This cluster has no controller to bind the claim. Neither its volume nor a Job's selector can be removed.
			claims := e.Client.CoreV1().PersistentVolumeClaims(e.ns)
			_, err = claims.Patch(e.ctx, "out", types.MergePatchType, []byte(`{"spec": {"volumeName": "pv"}}`), metav1.PatchOptions{FieldManager: "kube-controller-manager"})
			e.must(err)
			e.putValue("in-a", "b")
			awaitLabel("batch/v1", "Job", "b")
			awaitLabel("v1", "PersistentVolumeClaim", "b")

			e.tamper("Service", "source", `{"metadata": {"labels": {"v": "c"}}}`)
			awaitLabel("v1", "Service", "c")
			updated, err := e.Client.CoreV1().Services(e.ns).Get(e.ctx, "out", metav1.GetOptions{})
			e.must(err)
			address := func(s *corev1.Service) string { return fmt.Sprint(s.Spec.ClusterIP, ":", s.Spec.Ports[0].NodePort) }
			if address(updated) != address(copied) {
				t.Errorf("the copy moved from %s to %s", address(copied), address(updated))
			}
		})
	}
}
