package submission

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// downstream is what a generate rule, or one entry of its foreach, makes.
type downstream struct {
	*kyvernov1.GeneratePattern
	path *field.Path
}

func downstreamsOf(in *kyvernov1.Generation, path *field.Path) (all []downstream) {
	for i := range in.ForEach {
		all = append(all, downstream{&in.ForEach[i].GeneratePattern, path.Child("foreach").Index(i)})
	}
	if len(all) == 0 {
		return []downstream{{&in.GeneratePattern, path}}
	}
	return all
}

func checkGenerate(b *build.Builder, namespace string, rule *kyvernov1.Rule, path *field.Path) {
	if slices.Contains(rule.Match.Resources.Kinds, rule.Generate.Kind) {
		b.Invalid(path.Child("kind"), "generation kind and match resource kind should not be the same")
	}
	for _, d := range downstreamsOf(rule.Generate, path) {
		walk("", asJSON(d.Data), d.path.Child("data"), func(key string, _ value.Value, at *field.Path) {
			if kind, _ := anchor.Parse(key); kind != anchor.None {
				b.Add(field.Forbidden(at, "anchors not supported on generate resources"))
			}
		})
		if d.CloneList != nil && d.CloneList.Selector != nil {
			walk("", asJSON(d.CloneList.Selector.MatchLabels), d.path.Child("cloneList", "selector", "matchLabels"), func(key string, v value.Value, at *field.Path) {
				if text := key + v.Str(); glob.HasWildcard(text) && !hasVariable(text) {
					b.Invalid(at, "wildcard characters `*/?` are not supported")
				}
			})
		}
		if hasVariable(d.Kind + d.APIVersion + asJSON(d.Clone).String() + asJSON(d.CloneList).String()) {
			b.Warn(fmt.Sprintf("%s has variables in its kind, apiVersion, clone or cloneList, so Sluice's rights cannot be fully checked in advance.", d.path))
		}
		if namespace != "" {
			d.checkNamespaces(b, namespace)
		}
	}
}

// checkNamespaces requires a Policy to generate in, and clone from, its own
// namespace. A namespace that is left out or has a variable is refused too.
func (d downstream) checkNamespaces(b *build.Builder, namespace string) {
	check := func(got, action string, path *field.Path) {
		if got != namespace {
			b.Add(field.Forbidden(path.Child("namespace"),
				fmt.Sprintf("a namespaced policy cannot %s other namespaces, expected: %s, received: %s", action, namespace, got)))
		}
	}
	check(d.Namespace, "generate resources in", d.path)
	if d.Clone != nil {
		check(d.Clone.Namespace, "clone resources from", d.path.Child("clone"))
	}
	if d.CloneList != nil {
		check(d.CloneList.Namespace, "clone resources from", d.path.Child("cloneList"))
	}
}
