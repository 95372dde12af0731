package submission

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// checkTargets requires the targets of a Policy to be in its own namespace.
func checkTargets(b *build.Builder, namespace string, in *kyvernov1.Mutation, path *field.Path) {
	for i, target := range in.Targets {
		if namespace != "" && target.Namespace != "" && target.Namespace != namespace {
			b.Add(field.Forbidden(path.Child("targets").Index(i).Child("namespace"),
				fmt.Sprintf("a namespaced policy cannot mutate resources in other namespaces, expected: %s, received: %s", namespace, target.Namespace)))
		}
	}
}
