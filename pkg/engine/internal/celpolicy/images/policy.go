// Package images is the body of an ImageValidatingPolicy. Its mutating phase only pins
// tags to digests. Its validating phase gives the verdict, from what the registries say.
package images

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

var (
	specPath = field.NewPath("spec")
	envs     = common.NewEnvs(func(bool) cel.Dialect { return library.VerifyDialect() })
)

// Policy is the body of an ImageValidatingPolicy, for both phases.
type Policy struct {
	// Exceptions must be set before the policy is evaluated.
	Exceptions Exceptions

	common       *common.Policy
	validations  *common.Validations
	references   references
	lists        []list
	access       model.RegistryAccess
	attestors    map[string]*attestor
	attestations map[string]attestation
	// attestorsInput and attestationsInput are what expressions see of those two maps.
	attestorsInput                       ref.Val
	attestationsInput                    value.Value
	mutateDigest, verifyDigest, required bool
	// readsCounts says that some expression may tell one signer of an image from several.
	readsCounts bool
}

// list is an entry of spec.images.
type list struct {
	name string
	expr *cel.Expr
}

// attestation is an entry of spec.attestations.
type attestation struct {
	predicateType string
	// referrer says that it is an artifact which Notary has signed.
	referrer bool
}

// predicateTypes holds the short names that cosign's --type accepts.
var predicateTypes = map[string]string{
	"custom":           "https://cosign.sigstore.dev/attestation/v1",
	"cyclonedx":        "https://cyclonedx.org/bom",
	"link":             "https://in-toto.io/Link/v1",
	"openvex":          "https://openvex.dev/ns",
	"slsaprovenance":   "https://slsa.dev/provenance/v0.2",
	"slsaprovenance02": "https://slsa.dev/provenance/v0.2",
	"slsaprovenance1":  "https://slsa.dev/provenance/v1",
	"spdx":             "https://spdx.dev/Document",
	"spdxjson":         "https://spdx.dev/Document",
	"vuln":             "https://cosign.sigstore.dev/attestation/vuln/v1",
}

// compiler compiles what only this kind of policy has.
type compiler struct {
	*common.Compiler
	// namespace is empty for a cluster-wide policy.
	namespace string
	access    model.RegistryAccess
}

// Compile compiles the spec of a policy in a namespace, which is empty for a cluster-wide one.
func Compile(b *build.Builder, spec *policiesv1.ImageValidatingPolicySpec, o common.Options, namespace string) (*common.Compiler, *Policy) {
	counts := false
	o.Check = func(e *cel.Expr, path *field.Path) {
		checkInputs(b, spec, e, path)
		counts = counts || e.Uses(library.VerifierInput.Name) && readsCounts(e.Text)
	}
	c := compiler{Compiler: envs.Compile(b, &spec.CommonSpec, o), namespace: namespace}
	c.Lookup(verify.RegistryLookup)
	c.access = verify.Access(b, namespace, verify.CredentialsOf(spec.Credentials), specPath.Child("credentials"))
	p := &Policy{
		common:       c.Policy,
		references:   compileReferences(b, spec.MatchImageReferences, specPath.Child("matchImageReferences")),
		access:       c.access,
		attestors:    map[string]*attestor{},
		attestations: map[string]attestation{},
		mutateDigest: ptr.Deref(spec.ValidationConfigurations.MutateDigest, true),
		verifyDigest: ptr.Deref(spec.ValidationConfigurations.VerifyDigest, true),
		required:     ptr.Deref(spec.ValidationConfigurations.Required, true),
	}

	var names []string
	for i, in := range spec.Images {
		at := specPath.Child("images").Index(i)
		names = c.addName(names, in.Name, at)
		p.lists = append(p.lists, list{in.Name, c.Expr(in.Expression, at.Child("expression"), types.NewListType(types.StringType))})
	}

	names = nil
	for i, in := range spec.Attestors {
		at := specPath.Child("attestors").Index(i)
		names = c.addName(names, in.Name, at)
		p.attestors[in.Name] = c.attestor(in, at)
	}
	p.attestorsInput = library.AttestorsValue(names)

	names = nil
	p.attestationsInput = value.Object()
	for i, in := range spec.Attestations {
		at := specPath.Child("attestations").Index(i)
		names = c.addName(names, in.Name, at)
		p.attestations[in.Name] = c.attestation(in, at)
		p.attestationsInput = p.attestationsInput.With(in.Name, value.String(in.Name))
	}

	p.validations = c.Validations(spec.Validations)
	p.readsCounts = counts
	return c.Compiler, p
}

// addName appends the name of the entry at path, which must be new.
func (c compiler) addName(names []string, name string, path *field.Path) []string {
	switch {
	case name == "":
		c.Add(field.Required(path.Child("name"), "expressions refer to the entry by its name"))
	case slices.Contains(names, name):
		c.Add(field.Duplicate(path.Child("name"), name))
	}
	return append(names, name)
}

func (c compiler) attestation(in policiesv1.Attestation, path *field.Path) attestation {
	if build.Count(in.InToto != nil, in.Referrer != nil) != 1 {
		c.Invalid(path, "exactly one of intoto and referrer is required")
		return attestation{}
	}
	written := cmp.Or(in.InToto, in.Referrer).Type
	if written == "" {
		c.Invalid(path, "a type is required")
	}
	if in.Referrer != nil {
		return attestation{predicateType: written, referrer: true}
	}
	return attestation{predicateType: cmp.Or(predicateTypes[written], written)}
}

// checkInputs refuses an expression that reads what has no value yet when it is evaluated.
// It warns of a name that the policy does not declare.
func checkInputs(b *build.Builder, spec *policiesv1.ImageValidatingPolicySpec, e *cel.Expr, path *field.Path) {
	within := func(name string) bool { return strings.HasPrefix(path.String(), specPath.Child(name).String()) }
	verifies := e.Uses(library.VerifierInput.Name)
	switch {
	case within("matchConditions") && (verifies || slices.ContainsFunc([]string{library.Images.Name, library.Attestors.Name, library.Attestations.Name}, e.Uses)):
		b.Add(field.Forbidden(path, "a match condition cannot read images, attestors or attestations, nor verify anything"))
	case verifies && (within("images") || within("attestors")):
		b.Add(field.Forbidden(path, "this expression is evaluated before any image can be verified"))
	}
	for _, read := range e.Reads {
		if len(read) < 2 {
			continue
		}
		input, name := read[0], read[1]
		if input == library.Attestors.Name && !slices.ContainsFunc(spec.Attestors, func(a policiesv1.Attestor) bool { return a.Name == name }) ||
			input == library.Attestations.Name && !slices.ContainsFunc(spec.Attestations, func(a policiesv1.Attestation) bool { return a.Name == name }) {
			b.WarnAt(path, "spec.%s has no entry named %s", input, name)
		}
	}
}
