package submission

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

// secretUse is a Secret that a rule may read to verify a signature. Its namespace is
// empty if the rule does not say, and its name may have variables.
type secretUse struct {
	model.SecretName
	path *field.Path
}

// secretsOf finds the keys and the pull Secrets of a rule that verifies images or manifests.
func secretsOf(rule *kyvernov1.Rule, path *field.Path) (uses []secretUse) {
	inKey := func(v value.Value, at *field.Path) {
		_, secret, _ := verify.ParseKeys(v.Str())
		if secret.Name == "" && hasVariable(v.Str()) {
			secret.Name = v.Str() // it may turn out to name any Secret
		}
		if secret.Name != "" {
			uses = append(uses, secretUse{secret, at})
		}
	}
	visit := func(key string, v value.Value, at *field.Path) {
		switch key {
		case "publicKeys", "kms":
			inKey(v, at)
		case "secret":
			if name := v.At("name").Str(); name != "" {
				uses = append(uses, secretUse{model.SecretName{Namespace: v.At("namespace").Str(), Name: name}, at})
			}
		case "imageRegistryCredentials":
			for i, text := range eval.Texts(v.At("secrets")) {
				secret := model.SecretName{Name: text}
				if namespace, name, found := strings.Cut(text, "/"); found {
					secret = model.SecretName{Namespace: namespace, Name: name}
				}
				uses = append(uses, secretUse{secret, at.Child("secrets").Index(i)})
			}
		}
	}
	for i, entry := range rule.VerifyImages {
		at := path.Child("verifyImages").Index(i)
		inKey(value.String(entry.Key), at.Child("key"))
		walk("", asJSON(entry), at, visit)
	}
	if rule.Validate != nil && rule.Validate.Manifests != nil {
		walk("", asJSON(rule.Validate.Manifests), path.Child("validate", "manifests"), visit)
	}
	return uses
}

// secretNeeds returns what a namespaced policy needs for those Secrets, which are in its own namespace.
func secretNeeds(rule *kyvernov1.Rule, path *field.Path) (needs []rights.Need) {
	for _, use := range secretsOf(rule, path) {
		needs = append(needs, readSecret(use.path, use.Name))
	}
	return needs
}

var secrets = eval.APIResource{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespaced: true}

// checkSecrets warns of the Secrets that a rule names in full, and that Sluice may not read.
func (r *Reviewer) checkSecrets(ctx context.Context, rule *kyvernov1.Rule, path *field.Path) {
	for _, use := range secretsOf(rule, path) {
		if namespace := cmp.Or(use.Namespace, r.Namespace); namespace != "" && isLiteral(namespace+use.Name) {
			r.warnIfDenied(ctx, access{APIResource: secrets, namespace: namespace, name: use.Name}, use.path, "to verify signatures", "get")
		}
	}
}
