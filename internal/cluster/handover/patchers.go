package handover

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// NativeSelector selects the native admission policies and bindings that Kyverno generated.
// It leaves out what a generate rule made, which is labelled as Kyverno's too.
const NativeSelector = managedByLabel + "=kyverno,!generate.kyverno.io/policy-name"

// Patchers are what patches requests on Kyverno's behalf.
type Patchers struct {
	// Webhooks is the UID of [MutatingConfiguration], if that has webhooks.
	Webhooks types.UID
	// Native names the MutatingPolicies for which Kyverno has generated and bound a MutatingAdmissionPolicy.
	Native []string
}

// Digest differs for different patchers, and is empty if there are none.
func (p Patchers) Digest() string {
	if p.Webhooks == "" && len(p.Native) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Append(nil, p.Webhooks, p.Native))
	return fmt.Sprintf("%x", sum[:6])
}

// FindPatchers returns what the API server is now told to patch requests with.
func FindPatchers(ctx context.Context, client *cluster.Client) (Patchers, error) {
	webhooks, err := MutatingWebhooks(ctx, client.Typed())
	if err != nil {
		return Patchers{}, err
	}
	bound, err := nativeSources(ctx, client, "MutatingAdmissionPolicyBinding", "-binding")
	if err != nil || len(bound) == 0 {
		return Patchers{Webhooks: webhooks}, err
	}
	generated, err := nativeSources(ctx, client, "MutatingAdmissionPolicy", "")
	native := slices.DeleteFunc(generated, func(name string) bool { return !slices.Contains(bound, name) })
	return Patchers{Webhooks: webhooks, Native: native}, err
}

// MutatingWebhooks returns the UID of [MutatingConfiguration], or "" if that is missing or has no webhooks.
func MutatingWebhooks(ctx context.Context, client kubernetes.Interface) (types.UID, error) {
	configuration, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, MutatingConfiguration, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("read the webhook configuration %s: %w", MutatingConfiguration, err)
	case len(configuration.Webhooks) == 0:
		return "", nil
	}
	return configuration.UID, nil
}

// nativeSources returns the MutatingPolicies for which Kyverno has generated an object of a kind.
func nativeSources(ctx context.Context, client *cluster.Client, kind, suffix string) ([]string, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	served := catalog.Resolve(engine.KindSelector{Group: "admissionregistration.k8s.io", Version: "*", Kind: kind})
	if len(served) == 0 {
		return nil, nil
	}
	list, err := client.Metadata().Resource(served[0].Resource).List(ctx, metav1.ListOptions{LabelSelector: NativeSelector})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", served[0].Resource.Resource, err)
	}
	var names []string
	for i := range list.Items {
		if name, ok := strings.CutPrefix(list.Items[i].Name, "mpol-"); ok {
			names = append(names, strings.TrimSuffix(name, suffix))
		}
	}
	return names, nil
}
