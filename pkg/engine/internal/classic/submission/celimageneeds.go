package submission

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// ImageValidatingNeeds is ValidatingNeeds for a NamespacedImageValidatingPolicy. Such a policy
// does not compile if it names a Secret of another namespace.
func ImageValidatingNeeds(spec *policiesv1.ImageValidatingPolicySpec, compiled []CompiledRule) []rights.Need {
	needs := append(matchNeeds(compiled), rights.OfExpressions(expressionsOf(spec), spec.Variables, nil)...)
	needs = append(needs, pullSecretNeeds(verify.CredentialsOf(spec.Credentials).Secrets, specPath.Child("credentials"))...)
	for i, attestor := range spec.Attestors {
		cosign, at := attestor.Cosign, specPath.Child("attestors").Index(i).Child("cosign")
		if cosign == nil {
			continue
		}
		if cosign.Key != nil {
			if _, secret, _ := verify.ParseKeys(cmp.Or(cosign.Key.Data, cosign.Key.KMS)); secret.Name != "" {
				needs = append(needs, readSecret(at.Child("key"), secret.Name))
			}
		}
		if cosign.Source != nil {
			for j, secret := range cosign.Source.PullSecrets {
				needs = append(needs, readSecret(at.Child("source", "PullSecrets").Index(j), secret.Name))
			}
		}
	}
	return needs
}

// pullSecretNeeds returns what it takes to use the Secrets of the credentials at path.
func pullSecretNeeds(secrets []string, path *field.Path) (needs []rights.Need) {
	for i, text := range secrets {
		need := readSecret(path.Child("secrets").Index(i), text)
		if namespace, name, found := strings.Cut(text, "/"); found {
			need.Namespace, need.Name = namespace, name
		}
		needs = append(needs, need)
	}
	return needs
}

func readSecret(at *field.Path, name string) rights.Need {
	return rights.OfRead(at, rights.KindOf("v1", "Secret"), name)
}
