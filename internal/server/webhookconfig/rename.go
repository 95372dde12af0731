package webhookconfig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/server/pathsecret"
)

// No write changes two objects, so a rename leaves a moment in which the API server
// has the mutating configuration under both names. To mutate a request only once,
// the one that is called first starts with a webhook that marks the object, and the
// webhooks of the other pass over a marked object. The mark is in
// metadata.selfLink, which the API server never stores.
const (
	// markPath and a random text make both the path of that webhook and its mark.
	markPath          = "/mark/"
	markWebhook       = "mark.sluice.svc"
	unmarkedCondition = "sluice.dev/unmarked"
	// maxMatchConditions is how many the API server allows a webhook.
	maxMatchConditions = 64
)

// nameMutating chooses the name of the mutating configuration, and renames the
// stored one if it has the other. The name is prefixedMutating while a replica of
// an older release is running, because as the leader that one would register a
// second configuration beside any other.
//
// Unless named is true, it is not known which name is in force, and nothing may be written.
func (r *Registrar) nameMutating(ctx context.Context, rotation pathsecret.Rotation) (named bool, err error) {
	_, names := r.settings.Names()
	if len(names) == 1 {
		return true, nil
	}
	from, to := prefixedMutating, ResourceMutating
	if rotation == pathsecret.Plain {
		from, to = to, from
	}
	inUse, err := r.renameMutating(ctx, from, to)
	if err != nil {
		err = fmt.Errorf("rename the webhook configuration %s to %s: %w", from, to, err)
	}
	if inUse == "" {
		return false, err
	}
	r.mutating.configuration = newMutating(r.cluster.Typed().AdmissionregistrationV1(), inUse)
	return true, err
}

// renameMutating returns the name that is in force afterwards, or "" if that is not
// known. It finishes a rename that was interrupted at any step.
func (r *Registrar) renameMutating(ctx context.Context, from, to string) (inUse string, err error) {
	client := r.cluster.Typed().AdmissionregistrationV1().MutatingWebhookConfigurations()
	original, err := client.Get(ctx, from, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return to, nil
	}
	if err != nil {
		return "", err
	}
	_, err = client.Get(ctx, to, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		original, err = r.copyMutating(ctx, original, to)
		if isRefusal(err) {
			return from, err
		}
	}
	if err != nil {
		return "", err
	}

	// It is emptied first, so that it does no harm if the cluster will not delete it.
	original.Webhooks = nil
	if _, err := client.Update(ctx, original, metav1.UpdateOptions{}); err != nil {
		return "", err
	}
	r.lastChange = time.Now()
	if err := client.Delete(ctx, from, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return to, err
	}
	logr.FromContextOrDiscard(ctx).Info("Renamed the mutating webhook configuration", "from", from, "to", to)
	return to, nil
}

// copyMutating stores a configuration under a second name, and returns the original
// as it is then. The copy keeps the annotations, and with them the secrets and BreakGlass.
func (r *Registrar) copyMutating(ctx context.Context, original *registrationv1.MutatingWebhookConfiguration, name string) (*registrationv1.MutatingWebhookConfiguration, error) {
	// The right to create covers all names, so outdated roles would allow a copy that cannot be maintained.
	resource := registrationv1.Resource("mutatingwebhookconfigurations")
	right, err := r.cluster.May(ctx, authorizationv1.ResourceAttributes{Verb: "update", Group: resource.Group, Resource: resource.Resource, Name: name})
	if err != nil {
		return nil, err
	}
	if !right.Allowed {
		return nil, apierrors.NewForbidden(resource, name, errors.New("no role of Sluice's lets it update that name; apply the roles of this release"))
	}

	// A requester who could guess the mark could use it to escape mutation.
	mark := markPath + strings.ToLower(rand.Text())
	renamed := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: original.Labels, Annotations: original.Annotations, OwnerReferences: original.OwnerReferences},
		Webhooks:   r.settings.overlapping(original.Webhooks, mark, name < original.Name),
	}
	original.Webhooks = r.settings.overlapping(original.Webhooks, mark, original.Name < name)

	// The dry run spares the original a write at each attempt that is bound to fail.
	client := r.cluster.Typed().AdmissionregistrationV1().MutatingWebhookConfigurations()
	if _, err := client.Create(ctx, renamed, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return nil, err
	}
	original, err = client.Update(ctx, original, metav1.UpdateOptions{})
	if err != nil {
		return nil, err
	}
	_, err = client.Create(ctx, renamed, metav1.CreateOptions{})
	return original, err
}

// overlapping returns the webhooks for one of two configurations that are in force
// together. It leaves out what an interrupted rename had added to the stored ones.
func (s *settings) overlapping(stored []webhook, mark string, calledFirst bool) []webhook {
	unmarked := registrationv1.MatchCondition{
		Name:       unmarkedCondition,
		Expression: fmt.Sprintf("object == null || !has(object.metadata) || !has(object.metadata.selfLink) || object.metadata.selfLink != %q", mark),
	}
	var webhooks []webhook
	for _, w := range stored {
		if w.Name == markWebhook {
			continue
		}
		w.MatchConditions = slices.DeleteFunc(slices.Clone(w.MatchConditions), func(c registrationv1.MatchCondition) bool { return c.Name == unmarkedCondition })
		if !calledFirst && len(w.MatchConditions) < maxMatchConditions {
			w.MatchConditions = append(w.MatchConditions, unmarked)
		}
		webhooks = append(webhooks, w)
	}
	if !calledFirst || len(webhooks) == 0 {
		return webhooks
	}

	marker := s.newWebhook(pathsecret.PrefixOf(webhooks[0].ClientConfig) + mark)
	marker.Name, marker.ClientConfig.CABundle = markWebhook, webhooks[0].ClientConfig.CABundle
	// It lacks the selectors and conditions of the others, so it must block nothing.
	marker.FailurePolicy = new(registrationv1.Ignore)
	marker.MatchConditions = []registrationv1.MatchCondition{{Name: "sluice.dev/has-metadata", Expression: "object != null && has(object.metadata)"}}
	for _, w := range webhooks {
		marker.Rules = append(marker.Rules, w.Rules...)
	}
	// After the others, its patch would make the API server invoke them again.
	return slices.Insert(webhooks, 0, marker)
}
