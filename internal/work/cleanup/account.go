package cleanup

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// AccountName is the ServiceAccount, in Sluice's namespace, that cleanup acts as.
const AccountName = "sluice-cleanup"

// Username returns the account's username, for a Sluice that is installed in namespace.
func Username(namespace string) string { return serviceaccount.MakeUsername(namespace, AccountName) }

// Account is a client that impersonates the cleanup account. It needs no token of its
// own, so it works the same inside and outside a cluster.
type Account struct{ client *cluster.Client }

// NewAccount returns the account of a Sluice that is installed in namespace.
func NewAccount(config *rest.Config, namespace string, options cluster.Options) (*Account, error) {
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{UserName: Username(namespace)}
	// With a wildcard grant, the API server would warn of every deprecated resource.
	config.WarningHandler = rest.NoWarnings{}
	client, err := cluster.New(config, options)
	if err != nil {
		return nil, err
	}
	return &Account{client}, nil
}

// Lookups returns the cluster as cleanup policies see it. They read objects with the
// account's rights. Kinds, namespaces, images and global context come from shared.
func (a *Account) Lookups(shared *cluster.Client) engine.Cluster {
	return lookups{shared, a.client}
}

// Streamer returns what streams objects with the account's rights. It goes with Lookups.
func (a *Account) Streamer() engine.Streamer { return a.client }

type lookups struct {
	*cluster.Client
	account *cluster.Client
}

func (l lookups) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	return l.account.Get(ctx, ref)
}

func (l lookups) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	return l.account.List(ctx, ref, selector)
}

func (l lookups) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	return l.account.Call(ctx, call)
}

func (l lookups) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return l.account.ConfigMap(ctx, namespace, name)
}

// grants are the rules that are bound to the account in all namespaces.
type grants []authorizationv1.ResourceRule

// grants reads the account's rules, in one call however many resources there are.
func (a *Account) grants(ctx context.Context) (grants, error) {
	// The review needs a namespace. None can have this name, so no RoleBinding counts.
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: "all.namespaces"}}
	review, err := a.client.Typed().AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the rights of %s: %w", AccountName, err)
	}
	return review.Status.ResourceRules, nil
}

// missingForLabel returns the verbs that the TTL label needs on a resource, and that no rule gives.
func (g grants) missingForLabel(resource schema.GroupResource) []string {
	return slices.DeleteFunc([]string{"list", "watch", "delete"}, func(verb string) bool {
		return slices.ContainsFunc(g, func(rule authorizationv1.ResourceRule) bool {
			return len(rule.ResourceNames) == 0 && includes(rule.Verbs, verb) &&
				includes(rule.APIGroups, resource.Group) && includes(rule.Resources, resource.Resource)
		})
	})
}

func includes(listed []string, name string) bool {
	return slices.Contains(listed, name) || slices.Contains(listed, "*")
}
