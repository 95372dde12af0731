package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"sluice.dev/sluice/internal/cli/check"
	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/engine"
)

// findLeftovers looks only in a cluster that has had Kyverno. One that was moved by
// hand shows that by the definition of Kyverno's UpdateRequests.
func (h *Handover) findLeftovers(ctx context.Context, client *cluster.Client, namespace string, state *handover.State) error {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return err
	}
	requests := catalog.Resolve(engine.KindSelector{Group: "kyverno.io", Version: "*", Kind: "UpdateRequest"})
	if state.Began.IsZero() && len(requests) == 0 {
		return nil
	}
	var errs []error
	for _, find := range []func() ([]string, error){
		func() ([]string, error) { return check.Unenforced(ctx, client) },
		func() ([]string, error) { return undoneRequests(ctx, client, requests, state.Doubtful) },
		func() ([]string, error) { return staleNativePolicies(ctx, client) },
		func() ([]string, error) { return remainingWebhooks(ctx, client) },
		func() ([]string, error) { return unexpiring(ctx, client, namespace) },
	} {
		found, err := find()
		h.Leftovers = append(h.Leftovers, found...)
		if apierrors.IsForbidden(err) {
			h.Unchecked = append(h.Unchecked, err.Error())
		} else {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func undoneRequests(ctx context.Context, client *cluster.Client, served []cluster.Resource, doubtful []string) ([]string, error) {
	if len(served) == 0 {
		return nil, nil
	}
	var found []string
	undone := 0
	for request, err := range cluster.Objects(ctx, client.Dynamic().Resource(served[0].Resource), cluster.PageSize) {
		if err != nil {
			return nil, fmt.Errorf("list updaterequests.kyverno.io: %w", err)
		}
		name := request.GetNamespace() + "/" + request.GetName()
		state, _, _ := unstructured.NestedString(request.Object, "status", "state")
		switch {
		case slices.Contains(doubtful, name):
			policy, _, _ := unstructured.NestedString(request.Object, "spec", "policy")
			found = append(found, fmt.Sprintf("updaterequests.kyverno.io %s: Kyverno may have applied its patch already; "+
				"check the targets of the policy %s, patch any that lack it, and delete the request", name, policy))
		case state != "Completed" && state != "Skip":
			undone++
		}
	}
	if undone > 0 {
		found = append(found, output.Plural(undone, "UpdateRequest")+" of Kyverno's: nothing carries out the work; see kubectl get updaterequests.kyverno.io -A")
	}
	return found, nil
}

func staleNativePolicies(ctx context.Context, client *cluster.Client) ([]string, error) {
	names, err := check.NativePolicies(ctx, client)
	for i := range names {
		names[i] += ": it enforces the text that Kyverno last gave it; delete it and its binding"
	}
	return names, err
}

func remainingWebhooks(ctx context.Context, client *cluster.Client) ([]string, error) {
	kyverno, err := handover.Find(ctx, client.Typed())
	if err != nil || !kyverno.HasWebhooks() {
		return nil, err
	}
	names := strings.Join(slices.Concat(kyverno.Mutating, kyverno.Validating), ", ")
	return []string{"webhook configurations " + names + ": the API server still calls Kyverno; stop it, and delete them"}, nil
}

// unexpiring describes the objects with a TTL label that the cleanup account cannot delete.
func unexpiring(ctx context.Context, client *cluster.Client, namespace string) (found []string, _ error) {
	resources, err := check.Expiring(ctx, client, func(schema.GroupResource) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, resource := range resources {
		var missing []string
		for _, verb := range []string{"list", "watch", "delete"} {
			answer, err := client.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{
				User: cleanup.Username(namespace), Groups: append(serviceaccount.MakeGroupNames(namespace), "system:authenticated"),
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource},
			})
			if err != nil {
				return found, fmt.Errorf("ask about the rights of %s: %w", cleanup.AccountName, err)
			}
			if !answer.Allowed {
				missing = append(missing, verb)
			}
		}
		if len(missing) > 0 {
			found = append(found, fmt.Sprintf("%s labelled %s: %s may not %s them", resource, cleanup.TTLLabel, cleanup.AccountName, strings.Join(missing, ", ")))
		}
	}
	return found, nil
}
