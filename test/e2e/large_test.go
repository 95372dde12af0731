package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

func TestRequesterIsToldWhyAReviewWasTurnedAway(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--max-body-bytes=20000")
	e.applyPolicy(serverPolicy)
	_, err := e.tryApply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: wide, namespace: $NS}, data: {a: %s}}`, strings.Repeat("a", 20000)))
	if want := "the body is larger than the limit of 20000 bytes"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

const baleDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: bales.$NS.large.example}
spec:
  group: $NS.large.example
  scope: Namespaced
  names: {kind: Bale, plural: bales}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// largePolicies judge and patch each object, and keep the old content for
// background work: in an Inventory after an update, and in an UpdateRequest after a deletion.
const largePolicies = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  background: false
  rules:
    - name: stamp
      match: &updates {any: [{resources: {kinds: [ConfigMap, Secret, Bale], namespaces: [$NS], names: ["in-*"], operations: [UPDATE]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {stamped: "yes"}}}}
    - name: frozen
      match: *updates
      validate:
        failureAction: Enforce
        deny: {conditions: [{key: "{{ request.object.data == request.oldObject.data }}", operator: Equals, value: false}]}
    - name: updated
      match: {any: [{resources: {kinds: [ConfigMap, Secret, Bale], namespaces: [$NS], names: ["in-*"]}}]}
      generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-updated,
        data: {data: {v: "{{ to_string(length(request.oldObject.data.x || '')) }}"}}}
    - name: deleted
      match: {any: [{resources: {kinds: [ConfigMap, Secret, Bale], namespaces: [$NS], names: ["in-*"], operations: [DELETE]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-deleted,
        data: {data: {v: "{{ to_string(length(request.oldObject.data.x)) }}"}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: $NS}
spec:
  validationActions: [Deny]
  evaluation: {background: {enabled: false}}
  matchConstraints:
    resourceRules: [{apiGroups: ["", $NS.large.example], apiVersions: [v1], resources: [configmaps, secrets, bales], operations: [UPDATE]}]
    objectSelector: {matchLabels: {stamped: "yes"}}
  validations: [{expression: "size(object.data.x) == size(oldObject.data.x)"}]
`

func TestWhatIsStoredCanBeUpdatedAndDeleted(t *testing.T) {
	e := newSerialEnv(t)
	e.apply(baleDefinition)
	group := e.ns + ".large.example"
	e.grant(group, "bales")
	e.grant("", "secrets")
	e.startProgram(releaseBinary) // Under the race detector, a review of this size can outlast the default timeout.
	e.applyPolicy(largePolicies)

	random := rand.NewChaCha8([32]byte{})
	noise := func(size int) string {
		data := make([]byte, size)
		_, _ = random.Read(data)
		return base64.StdEncoding.EncodeToString(data)
	}
	core, custom := "/api/v1", "/apis/"+group+"/v1"
	for _, test := range []struct {
		name, prefix, kind, x string
		length                int
	}{
		{"in-markup", core, "ConfigMap", `"` + strings.Repeat("<", corev1.MaxSecretSize) + `"`, corev1.MaxSecretSize},
		{"in-secret", core, "Secret", `"` + noise(corev1.MaxSecretSize) + `"`, base64.StdEncoding.EncodedLen(corev1.MaxSecretSize)},
		{"in-noise", custom, "Bale", `"` + noise(1_125_000) + `"`, 1_500_000},
		{"in-digits", custom, "Bale", "[" + strings.Repeat("0,", 749_999) + "0]", 750_000},
		{"in-deep", custom, "Bale", strings.Repeat("[", 9_990) + strings.Repeat("]", 9_990), 1},
	} {
		t.Log(test.name)
		client := e.Client.CoreV1().RESTClient()
		collection := fmt.Sprintf("%s/namespaces/%s/%ss", test.prefix, e.ns, strings.ToLower(test.kind))
		apiVersion := strings.SplitN(test.prefix, "/", 3)[2]
		// The body is written by hand, because Go's escapes would make it too large to send.
		body := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"data":{"x":%s}}`, apiVersion, test.kind, test.name, test.x)
		e.must(client.Post().AbsPath(collection).SetHeader("Content-Type", "application/json").Body(body).Do(e.ctx).Error())

		e.must(client.Patch(types.MergePatchType).AbsPath(collection, test.name).Body([]byte(`{"metadata":{"labels":{"a":"b"}}}`)).Do(e.ctx).Error())
		e.awaitOutputs(fmt.Sprint("updated=", test.length))

		e.must(client.Delete().AbsPath(collection, test.name).Do(e.ctx).Error())
		e.awaitOutputs(fmt.Sprint("deleted=", test.length))
		e.dropValue("out-deleted")
	}
	e.eventually(func() error {
		left, err := e.Client.CoreV1().Secrets(localcluster.Namespace).List(e.ctx, metav1.ListOptions{LabelSelector: sluicev1.LabelPolicyName + "=" + e.ns})
		if err == nil && len(left.Items) > 0 {
			err = fmt.Errorf("%d Secrets of finished work are left", len(left.Items))
		}
		return err
	})
}
