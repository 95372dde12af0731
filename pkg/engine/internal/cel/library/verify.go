package library

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Verifier answers the functions of an ImageValidatingPolicy, for one request.
// Attestors and attestations are given by their names in the policy.
type Verifier interface {
	// Verify returns how many of the attestors have signed the image or, if an
	// attestation is named, a statement of that type about it.
	Verify(image, attestation string, attestors []string) (int, error)
	// Payload returns the statement that Verify has last accepted.
	Payload(image, attestation string) (value.Value, error)
	// Metadata returns what the registry says of the image.
	Metadata(image string) (value.Value, error)
}

var (
	verifierType = newOpaqueType[Verifier]("kyverno.Verifier")
	attestorType = newOpaqueType[string]("kyverno.Attestor")
)

// The inputs of an ImageValidatingPolicy. Its body gives them their values.
var (
	Images       = cel.Input{Name: "images", Type: types.NewMapType(stringType, types.NewListType(stringType))}
	Attestors    = cel.Input{Name: "attestors", Type: types.NewMapType(stringType, attestorType.Type)}
	Attestations = cel.Input{Name: "attestations", Type: types.NewMapType(stringType, stringType)}
	// VerifierInput has a name that no expression can write, and so none can hide it.
	VerifierInput = cel.Input{Name: "@verifier", Type: verifierType.Type}
	// Reference is the image that an expression in matchImageReferences tests.
	Reference = cel.Input{Name: "ref", Type: stringType}
)

// VerifierValue returns the value of [VerifierInput]. The verifier's type must be comparable.
func VerifierValue(v Verifier) ref.Val { return verifierType.wrap(v) }

// AttestorsValue returns the value of [Attestors].
func AttestorsValue(names []string) ref.Val {
	keys := make([]value.Member, len(names))
	for i, name := range names {
		keys[i].Key = name
	}
	return mapOf(value.Object(keys...), func(m value.Member) ref.Val { return attestorType.wrap(m.Key) })
}

// ReferenceDialect is that of the expressions in matchImageReferences.
func ReferenceDialect() cel.Dialect {
	return cel.Dialect{Inputs: []cel.Input{Reference}, Libraries: imageFunctions()}
}

// VerifyDialect declares what an ImageValidatingPolicy has beyond the other kinds.
func VerifyDialect() cel.Dialect {
	attestors := types.NewListType(attestorType.Type)
	return cel.Dialect{
		Inputs: []cel.Input{Images, Attestors, Attestations, VerifierInput},
		Libraries: slices.Concat(
			verifierFunction("verifyImageSignatures", types.IntType, verifySignatures, stringType, attestors),
			verifierFunction("verifyAttestationSignatures", types.IntType, verifyAttestations, stringType, stringType, attestors),
			verifierFunction("extractPayload", types.DynType, extractPayload, stringType, stringType),
			verifierFunction("getImageData", types.DynType, getImageData, stringType),
		),
	}
}

// verifierFunction declares a method of the verifier, and a macro by which policies call it as a function.
func verifierFunction(name string, result *types.Type, call func(Verifier, args) (ref.Val, error), params ...*types.Type) []celgo.EnvOption {
	expand := func(factory celgo.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return factory.NewMemberCall(name, factory.NewIdent(VerifierInput.Name), args...), nil
	}
	return append(method(verifierType, name, result, call, params...), celgo.Macros(celgo.GlobalMacro(name, len(params), expand)))
}

func verifySignatures(v Verifier, a args) (ref.Val, error) {
	return countAttestors(v, a.text(0), "", a[1])
}

func verifyAttestations(v Verifier, a args) (ref.Val, error) {
	if a.text(1) == "" {
		return nil, fmt.Errorf("attestation not found in policy: %q", a.text(1))
	}
	return countAttestors(v, a.text(0), a.text(1), a[2])
}

// countAttestors counts an attestor that is listed twice only once.
func countAttestors(v Verifier, image, attestation string, attestors ref.Val) (ref.Val, error) {
	var names []string
	for it := attestors.(traits.Lister).Iterator(); it.HasNext() == types.True; {
		item := it.Next()
		attestor, ok := item.(opaque[string])
		if !ok {
			return nil, fmt.Errorf("the list must hold attestors, not %s", item.Type().TypeName())
		}
		if !slices.Contains(names, attestor.content) {
			names = append(names, attestor.content)
		}
	}
	n, err := v.Verify(image, attestation, names)
	return types.Int(n), err
}

func extractPayload(v Verifier, a args) (ref.Val, error) {
	payload, err := v.Payload(a.text(0), a.text(1))
	return view(payload), err
}

// getImageData also gives the data under ImageDescriptor, with Go's names for the
// fields, which is the only form that Kyverno has.
func getImageData(v Verifier, a args) (ref.Val, error) {
	data, err := v.Metadata(a.text(0))
	if err != nil {
		return nil, registryFailed(a.text(0), err)
	}
	descriptor := withGoNames(data.Without("config")).
		With("ConfigData", withGoNames(data.At("config"))).
		With("Manifest", withGoNames(data.At("manifest")))
	return view(data.With("ImageDescriptor", descriptor)), nil
}

// goNames holds the names that are more than their key with a capital.
var goNames = map[string]string{"os": "OS", "rootfs": "RootFS"}

func withGoNames(object value.Value) value.Value {
	members := slices.Clone(object.Members())
	for i, m := range members {
		first := min(len(m.Key), 1)
		members[i].Key = cmp.Or(goNames[m.Key], strings.ToUpper(m.Key[:first])+m.Key[first:])
	}
	return value.Object(members...)
}
