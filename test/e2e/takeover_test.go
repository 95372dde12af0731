package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// helmDefinition stands for the ClusterPolicy CRD of a Helm release.
const helmDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.kyverno.io
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: kyverno, meta.helm.sh/release-namespace: kyverno}
spec:
  group: kyverno.io
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies, shortNames: [cpol], categories: [kyverno]}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

// everyField returns a JSON value that sets every field of a type.
func everyField(t reflect.Type) any {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return map[string]any{"free": map[string]any{"=(form)": []any{"?*", int64(1)}}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return everyField(t.Elem())
	case reflect.Slice:
		return []any{everyField(t.Elem())}
	case reflect.Map:
		return map[string]any{"key": everyField(t.Elem())}
	case reflect.Bool:
		return true
	case reflect.String:
		return "text"
	case reflect.Struct:
		fields := map[string]any{}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Type.Kind() == reflect.Slice && field.Type.Elem() == t: // a nested loop
				fields[name] = []any{map[string]any{"list": "text"}}
			case name == "":
				maps.Copy(fields, everyField(field.Type).(map[string]any))
			default:
				fields[name] = everyField(field.Type)
			}
		}
		return fields
	default:
		return int64(1)
	}
}

func TestInstallingOverOtherDefinitionsKeepsPolicies(t *testing.T) {
	e := newEnv(t)
	const definition = "crd/clusterpolicies.kyverno.io"
	kubectl := func(args ...string) string {
		t.Helper()
		out, err := e.Kubectl(e.ctx, args...)
		e.must(err)
		return out
	}
	ours := filepath.Join(repoRoot, "deploy", "crds", "kyverno.io_clusterpolicies.yaml")
	theirs := filepath.Join(t.TempDir(), "helm.yaml")
	e.must(os.WriteFile(theirs, []byte(helmDefinition), 0o600))
	policies := e.resource("kyverno.io/v1", "ClusterPolicy", "")

	want := everyField(reflect.TypeFor[kyvernov1.Spec]()).(map[string]any)
	for _, flags := range [][]string{nil, {"--server-side", "--force-conflicts"}} {
		kubectl("delete", definition)
		kubectl("create", "-f", theirs, "--field-manager=helm")
		e.must(e.AwaitDefinitions(e.ctx, ""))
		// The unknown field shows when the new schema has taken effect.
		spec := maps.Clone(want)
		spec["unknown"] = true
		var before *unstructured.Unstructured
		e.eventually(func() (err error) {
			before, err = policies.Create(e.ctx, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": map[string]any{"name": e.ns}, "spec": spec,
			}}, metav1.CreateOptions{})
			return err
		})
		if flags != nil {
			if out, err := e.Kubectl(e.ctx, "apply", "--server-side", "-f", ours); err == nil || !strings.Contains(out+err.Error(), `conflict with "helm"`) {
				t.Errorf("an unforced server-side apply gave %v, want a conflict with helm", err)
			}
		}
		kubectl(append([]string{"apply", "-f", ours}, flags...)...)
		e.eventually(func() error {
			after, err := policies.Get(e.ctx, e.ns, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if diff := cmp.Diff(want, after.Object["spec"]); diff != "" || after.GetResourceVersion() != before.GetResourceVersion() {
				return fmt.Errorf("after apply %v the policy was rewritten, or differs (-want +got):\n%s", flags, diff)
			}
			return nil
		})
		const state = `jsonpath={.status.storedVersions} {.metadata.labels.app\.kubernetes\.io/managed-by}`
		if got := kubectl("get", definition, "-o", state); got != `["v1"] Helm` {
			t.Errorf("after apply %v the stored versions and the owner are %s", flags, got)
		}
	}
}
