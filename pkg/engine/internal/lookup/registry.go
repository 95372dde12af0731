package lookup

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// registry gives what a registry says of an image.
type registry struct {
	reference       *template.Template
	query           *query
	credentials     verify.Credentials
	credentialsPath *field.Path
}

func compileRegistry(b *build.Builder, in *kyvernov1.ImageRegistry, path *field.Path) *registry {
	r := &registry{
		reference:       requiredText(b, in.Reference, path.Child("reference")),
		query:           compileQuery(b, in.JMESPath, false, path.Child("jmesPath")),
		credentials:     verify.CredentialsOf(in.ImageRegistryCredentials),
		credentialsPath: path.Child("imageRegistryCredentials"),
	}
	verify.Access(b, "", r.credentials, r.credentialsPath)
	return r
}

func (r *registry) load(s *eval.State) (value.Value, error) {
	// Whose credentials these are depends on the namespace that confines the rule.
	var b build.Builder
	access := verify.Access(&b, s.PolicyNamespace, r.credentials, r.credentialsPath)
	if len(b.Errors) > 0 {
		return value.Value{}, permanent(b.Errors.ToAggregate())
	}
	text, err := s.Text(r.reference)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	ref, err := image.Parse(text, image.DockerHub)
	var description *verify.Description
	if err == nil {
		description, err = verify.Describe(s, access, ref)
	}
	if err != nil {
		err = fmt.Errorf("failed to fetch image descriptor: %.300s, error: %w", text, err)
		if !verify.Undecided(err) {
			err = permanent(err)
		}
		return value.Value{}, err
	}
	return r.query.apply(s, description.ContextEntry(text))
}
