package verify

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Credentials are what a policy says about logging in to registries.
type Credentials struct {
	// Secrets are each "name" or "namespace/name".
	Secrets       []string
	Providers     []string
	AllowInsecure bool
}

// Access checks the credentials of a policy in a namespace, which is empty for a cluster-wide
// one. A namespaced policy is a tenant: it has only the Secrets of its namespace, and none of
// Sluice's own logins. Call this for a policy without credentials too.
func Access(b *build.Builder, namespace string, in Credentials, path *field.Path) model.RegistryAccess {
	access := model.RegistryAccess{AllowInsecure: in.AllowInsecure, Tenant: namespace != ""}
	for i, text := range in.Secrets {
		secret := model.SecretName{Namespace: namespace, Name: text}
		if before, after, found := strings.Cut(text, "/"); found {
			secret = model.SecretName{Namespace: before, Name: after}
		}
		switch at := path.Child("secrets").Index(i); {
		case secret.Name == "" || strings.Contains(secret.Name, "/"):
			b.Invalid(at, "a Secret is written as <name> or <namespace>/<name>")
		case access.Tenant && secret.Namespace != namespace:
			b.Add(field.Forbidden(at, "a policy in namespace "+namespace+" can use only the Secrets of that namespace"))
		default:
			access.Secrets = append(access.Secrets, secret)
		}
	}
	for i, provider := range in.Providers {
		at := path.Child("providers").Index(i)
		build.OneOf(b, at, provider, "default", "google", "amazon", "azure", "github")
		switch {
		case !access.Tenant:
			access.Providers = append(access.Providers, provider)
		case provider != "default": // a tenant's default is to have no login
			b.Add(field.Forbidden(at, "a namespaced policy cannot use Sluice's own logins: name a pull Secret of its namespace"))
		}
	}
	return access
}

// WithPullSecrets adds the imagePullSecrets of a Pod or a Pod controller in a namespace.
func WithPullSecrets(access model.RegistryAccess, object value.Value, namespace string) model.RegistryAccess {
	path := image.PodSpecPath(object)
	if path == nil || namespace == "" {
		return access
	}
	access.Secrets = slices.Clip(access.Secrets)
	for _, item := range object.At(path...).At("imagePullSecrets").Items() {
		if name := item.At("name").Str(); name != "" {
			access.Secrets = append(access.Secrets, model.SecretName{Namespace: namespace, Name: name})
		}
	}
	return access
}
