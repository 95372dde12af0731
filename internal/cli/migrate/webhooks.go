package migrate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster/handover"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

const (
	// policyConfiguration holds the webhook through which Kyverno checks policies. It fails closed.
	policyConfiguration = "kyverno-policy-validating-webhook-cfg"
	// probeTimeout lets Kyverno's two webhooks for policies take their 10 seconds each. It
	// asks the API server about kinds and rights before it answers, which can be slow.
	probeTimeout = 20 * time.Second
	// stoppingTimeout is how long a Kyverno that has been told to stop gets to answer. With
	// the refusals that follow and a client's retry, it stays under five seconds.
	stoppingTimeout = time.Second
)

// probePolicy is only ever sent in a dry run.
const probePolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {generateName: sluice-migrate-probe-}
spec:
  background: false
  rules:
    - name: probe
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      validate: {failureAction: Audit, pattern: {metadata: {name: "?*"}}}
`

// kyvernoAnswers returns nil if the API server can call Kyverno's admission controller.
func (m *mover) kyvernoAnswers(ctx context.Context) error {
	configurations := m.client.Typed().AdmissionregistrationV1().ValidatingWebhookConfigurations()
	if _, err := configurations.Get(ctx, policyConfiguration, metav1.GetOptions{}); err != nil {
		return fmt.Errorf("the admission controller has not registered its webhooks: %w", err)
	}
	probe := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(probePolicy), probe); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := m.client.Dynamic().Resource(kyvernov1.ClusterPolicyResource).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	// A denial by a webhook or a native policy is an answer too.
	if err == nil || strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request") {
		return nil
	}
	return fmt.Errorf("the admission controller does not answer: %w", err)
}

// webhooksRemoved holds when Kyverno has no webhook configurations. It deletes those
// of a Kyverno that has stopped answering. One that still answers would put them back,
// and each such change has requests refused for a moment.
func (m *mover) webhooksRemoved(ctx context.Context) error {
	kyverno, err := handover.Find(ctx, m.client.Typed())
	if err != nil || !kyverno.HasWebhooks() {
		return err
	}
	probeCtx, cancel := context.WithTimeout(ctx, stoppingTimeout)
	defer cancel()
	if m.kyvernoAnswers(probeCtx) == nil {
		return errors.New("the admission controller is still answering requests")
	}
	if err := kyverno.DeleteWebhooks(ctx, m.client.Typed()); err != nil {
		return err
	}
	return errors.New("webhook configurations were left behind, and have just been deleted")
}

func (m *mover) removeCleanupWebhooks(ctx context.Context) error {
	kyverno, err := handover.Find(ctx, m.client.Typed())
	if err != nil {
		return err
	}
	return kyverno.Only(handover.Cleanup).DeleteWebhooks(ctx, m.client.Typed())
}
