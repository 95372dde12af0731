package library

import (
	"cmp"
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const getMetadata = "GetMetadata"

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
		method(registriesType, getMetadata, types.DynType, imageMetadata, stringType),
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

func imageMetadata(s *eval.State, a args) (ref.Val, error) {
	data, err := s.Cluster().Image(s.Context(), a.text(0))
	if err != nil {
		return nil, lookupFailed("failed to get image metadata", err)
	}
	members := slices.DeleteFunc(slices.Clone(eval.ValueOf(data).Members()), func(m value.Member) bool {
		return m.Value.IsNull() || value.Equal(m.Value, value.String(""))
	})
	return view(value.Object(members...)), nil
}
