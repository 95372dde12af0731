package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/server/shadow/compare"
	"sluice.dev/sluice/internal/work/cleanup"
)

// installed is the Sluice in a namespace. If there is none yet, it is one with the defaults.
type installed struct {
	account types.NamespacedName
	// flags are those of its Deployment, and those that a replica which stands by has stored.
	flags flags
}

// readInstalled returns as much as it could read, even with an error.
func readInstalled(ctx context.Context, client kubernetes.Interface, namespace string) (*installed, error) {
	sluice := &installed{account: types.NamespacedName{Namespace: namespace, Name: "sluice"}, flags: flags{}}
	deployments, err := client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return sluice, fmt.Errorf("list the Deployments in the namespace %s: %w", namespace, err)
	}
	for i := range deployments.Items {
		if template := &deployments.Items[i].Spec.Template; template.Labels["app.kubernetes.io/name"] == "sluice" {
			sluice.account.Name = cmp.Or(template.Spec.ServiceAccountName, sluice.account.Name)
			sluice.flags = parseFlags(container(&template.Spec))
		}
	}
	stored, err := compare.Read(ctx, client.CoreV1().ConfigMaps(namespace))
	if stored != nil {
		for name, value := range stored.Flags {
			sluice.flags[name] = append(sluice.flags[name], value)
		}
	}
	return sluice, err
}

func (s *installed) cleanupAccount() types.NamespacedName {
	return types.NamespacedName{Namespace: s.account.Namespace, Name: cleanup.AccountName}
}

func (s *installed) accountFor(right Right) types.NamespacedName {
	if right.Cleanup {
		return s.cleanupAccount()
	}
	return s.account
}

// list returns the entries of all values of a flag.
func (s *installed) list(flag string) (entries []string) {
	for _, value := range s.flags[flag] {
		entries = append(entries, commaList(value)...)
	}
	return entries
}

// honours reports whether it reads the exceptions of a namespace.
func (s *installed) honours(namespace string) bool {
	return slices.ContainsFunc(s.list("exception-namespace"), func(value string) bool { return value == "*" || value == namespace })
}
