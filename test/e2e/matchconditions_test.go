package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMatchConditionsGetTheirOwnWebhook(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	e.applyPolicy(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: guarded}
spec:
  background: false
  webhookConfiguration:
    matchConditions: [{name: guarded, expression: "object.metadata.name.startsWith('guarded-')"}]
  rules:
    - name: needs-data
      match:
        any: [{resources: {kinds: [ConfigMap], operations: [CREATE]}}]
      validate:
        failureAction: Enforce
        cel:
          expressions:
            - expression: has(object.data)
              messageExpression: >-
                'empty in ' + namespaceObject.metadata.name + ', may delete: ' +
                string(authorizer.requestResource.check('delete').allowed())
`)
	stored := e.awaitRegistered("configmaps", "configmaps")
	shared, own := stored.Webhooks[0], stored.Webhooks[1]
	if len(shared.MatchConditions) != 0 || len(own.MatchConditions) != 1 || own.MatchConditions[0].Name != "guarded" {
		t.Errorf("%s has the conditions %v, and %s has %v", shared.Name, shared.MatchConditions, own.Name, own.MatchConditions)
	}
	for name, want := range map[string]string{
		"guarded-a": "empty in " + e.ns + ", may delete: true",
		"forbidden": "that name is forbidden",
		"other":     "",
	} {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("creating %s: got %v, want %q", name, err, want)
		}
	}
}
