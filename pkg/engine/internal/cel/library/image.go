package library

import (
	"cmp"
	"fmt"
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

var (
	imageType      = newOpaqueType[image.Reference]("kyverno.Image")
	registriesType = newOpaqueType[*eval.State]("kyverno.Registries")
	imageInput     = registriesType.input("image", func(s *eval.State) *eval.State { return s })
)

func imageFunctions() []celgo.EnvOption {
	part := func(name string, of func(image.Reference) string) []celgo.EnvOption {
		return method(imageType, name, stringType, func(r image.Reference, _ args) (ref.Val, error) { return types.String(of(r)), nil })
	}
	return slices.Concat(
		function("image parseImageReference", imageType.Type, parseImage, stringType),
		function("isImage", types.BoolType, isImage, stringType),
		part("registry", func(r image.Reference) string { return r.Registry }),
		part("repository", func(r image.Reference) string { return r.Path }),
		part("tag", func(r image.Reference) string { return r.Tag }),
		part("digest", func(r image.Reference) string { return r.Digest }),
		part("identifier", func(r image.Reference) string { return cmp.Or(r.Digest, r.Tag) }),
		method(imageType, "containsDigest", types.BoolType, containsDigest),
		method(registriesType, "GetMetadata", types.DynType, imageMetadata, stringType),
	)
}

func parseImage(a args) (ref.Val, error) {
	r, err := image.ParseQualified(a.text(0))
	return imageType.wrap(r), err
}

func isImage(a args) (ref.Val, error) {
	_, err := image.ParseQualified(a.text(0))
	return types.Bool(err == nil), nil
}

func containsDigest(r image.Reference, _ args) (ref.Val, error) {
	return types.Bool(r.Digest != ""), nil
}

// imageMetadata prefers what the cluster has, which offline is a Context file.
func imageMetadata(s *eval.State, a args) (ref.Val, error) {
	text := a.text(0)
	data, err := s.Cluster().Image(s.Context(), text)
	if err == nil {
		return view(verify.WithoutEmpty(eval.ValueOf(data))), nil
	}
	if s.Images == nil || s.Mocks != nil && !slices.Contains(s.Mocks.Live, verify.RegistryLookup) {
		return nil, lookupFailed("failed to get image metadata", err)
	}
	reference, err := image.ParseQualified(text)
	if err != nil {
		return nil, err
	}
	description, err := verify.Describe(s, model.RegistryAccess{Tenant: s.PolicyNamespace != ""}, reference)
	if err != nil {
		return nil, registryFailed(text, err)
	}
	return view(description.Metadata(text)), nil
}

// registryFailed returns a failed lookup if the registry did not answer. Any other
// error is about the image, so failurePolicy does not excuse it.
func registryFailed(image string, err error) error {
	what := fmt.Sprintf("failed to get image data: %.300s", image)
	if verify.Undecided(err) {
		return lookupFailed(what, err)
	}
	return fmt.Errorf("%s: %w", what, err)
}
