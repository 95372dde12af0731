package localcluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"

	"sluice.dev/sluice/internal/backoff"
)

// aggregator fills in the rules of ClusterRoles that have an aggregationRule,
// as kube-controller-manager would. Even the built-in view is empty without it.
type aggregator struct {
	roles rbacclient.ClusterRoleInterface
	// stop ends the aggregator and waits for it.
	stop func()
}

func startAggregator(ctx context.Context, client kubernetes.Interface) (*aggregator, error) {
	a := &aggregator{roles: client.RbacV1().ClusterRoles()}
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var group wait.Group
	group.Start(func() { wait.UntilWithContext(ctx, a.follow, 100*time.Millisecond) })
	a.stop = func() {
		cancel()
		group.Wait()
	}
	return a, nil
}

// follow makes a pass, and another whenever a ClusterRole changes. It returns
// on any error, to be called again.
func (a *aggregator) follow(ctx context.Context) {
	version, _, err := a.pass(ctx)
	if err != nil {
		return
	}
	changes, err := a.roles.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer changes.Stop()
	for range changes.ResultChan() {
		if _, _, err := a.pass(ctx); err != nil {
			return
		}
	}
}

// settle returns once every role is complete. That can take several passes,
// since view feeds edit, and edit feeds admin.
func (a *aggregator) settle(ctx context.Context) error {
	for changed := true; changed; {
		err := backoff.RetryOnConflict(func() (err error) {
			_, changed, err = a.pass(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("aggregate ClusterRoles: %w", err)
		}
	}
	return nil
}

// pass updates the roles that are out of date, and returns the version it read.
func (a *aggregator) pass(ctx context.Context) (version string, changed bool, err error) {
	list, err := a.roles.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", false, err
	}
	for _, role := range list.Items {
		if role.AggregationRule == nil {
			continue
		}
		rules, err := aggregate(&role, list.Items)
		if err != nil {
			return "", false, err
		}
		if equality.Semantic.DeepEqual(rules, role.Rules) {
			continue
		}
		role.Rules = rules
		if _, err := a.roles.Update(ctx, &role, metav1.UpdateOptions{}); err != nil {
			return "", false, err
		}
		changed = true
	}
	return list.ResourceVersion, changed, nil
}

// aggregate returns the distinct rules of the roles that role selects.
func aggregate(role *rbacv1.ClusterRole, all []rbacv1.ClusterRole) ([]rbacv1.PolicyRule, error) {
	var rules []rbacv1.PolicyRule
	for _, s := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		if err != nil {
			return nil, fmt.Errorf("ClusterRole %s: %w", role.Name, err)
		}
		for _, other := range all {
			if other.Name == role.Name || !selector.Matches(labels.Set(other.Labels)) {
				continue
			}
			for _, rule := range other.Rules {
				if !slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool { return equality.Semantic.DeepEqual(r, rule) }) {
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules, nil
}
