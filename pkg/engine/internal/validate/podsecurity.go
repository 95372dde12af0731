package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

func compilePodSecurity(b *build.Builder, _ string, _ *kyvernov1.PodSecurity, path *field.Path) Body {
	b.Unsupported(path)
	return nil
}
