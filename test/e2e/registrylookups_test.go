package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/test/fakeregistry"
)

func TestPoliciesLookImagesUp(t *testing.T) {
	e := newEnv(t)
	registry := fakeregistry.Start(t, fakeregistry.Options{})
	approved := registry.Push(t, "app:approved")
	registry.Push(t, "app:other")
	e.startWebhook("--http-allowed-hosts", registry.Host, "--registry-logins=")

	// Each policy judges the ConfigMap of its own name, whose data names an image.
	policies := map[string]string{
		"metadata": validatingPolicy("v1", "ValidatingPolicy", "metadata", "configmaps", fmt.Sprintf(
			`validations: [{expression: "object.metadata.name != 'metadata' || image.GetMetadata(object.data.image).digest == '%s'", message: not approved}]`, approved)),
		"data": validatingPolicy("v1alpha1", "ImageValidatingPolicy", "data", "configmaps", fmt.Sprintf(
			`attestors: [], validationConfigurations: {verifyDigest: false, required: false},
  images: [{name: own, expression: "object.metadata.name == 'data' ? [object.data.image] : []"}],
  validations: [{expression: "images.own.all(i, getImageData(i).digest == '%s')", message: not approved}]`, approved)),
		"entry": fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: entry, namespace: $NS}
spec:
  rules:
    - name: approved
      match: {any: [{resources: {kinds: [ConfigMap], names: [entry]}}]}
      context: [{name: found, imageRegistry: {reference: "{{ request.object.data.image }}", jmesPath: resolvedImage}}]
      validate:
        failureAction: Enforce
        message: not approved
        deny: {conditions: {any: [{key: "{{ found }}", operator: NotEquals, value: "%s/app@%s"}]}}`, registry.Host, approved),
	}
	for name, policy := range policies {
		e.applyPolicy(policy)
		naming := strings.NewReplacer("NAME", name, "HOST", registry.Host).Replace(
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, namespace: $NS}, data: {image: "HOST/app:%s"}}`)
		_, err := e.tryApply(fmt.Sprintf(naming, "other"))
		e.must(expectError(err, "not approved"))
		e.apply(fmt.Sprintf(naming, "approved"))
	}
}
