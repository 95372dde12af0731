package load

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// Class says what a document is to Sluice.
type Class uint8

// The classes.
const (
	// Other is anything that is not meant to be enforced.
	Other Class = iota
	// Policy includes Kyverno's kinds that Sluice lacks, and misspelt ones. The
	// engine refuses those by name, where passing over them would drop a policy unnoticed.
	Policy
	// ForeignPolicy is a policy that Kyverno does not own, such as a
	// ValidatingAdmissionPolicy. The engine refuses it too.
	ForeignPolicy
	Exception
	GlobalContextEntry
)

// IsPolicy reports whether a document of the class is one to compile as a policy.
func (c Class) IsPolicy() bool { return c == Policy || c == ForeignPolicy }

// ClassOf classifies an object.
func ClassOf(object *unstructured.Unstructured) Class {
	return Classify(object.GetAPIVersion(), object.GetKind())
}

// Classify returns the class of a kind. The apiVersion may be missing or malformed.
func Classify(apiVersion, kind string) Class {
	groupKind := schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
	if _, found := kinds.Policy(groupKind); found {
		return Policy
	}
	if kinds.IsException(groupKind) {
		return Exception
	}

	// The rest is not in the table of kinds, and is told by its name.
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	switch {
	case group == "cli.kyverno.io", group == "chainsaw.kyverno.io":
		return Other // These are the files of test suites.
	case strings.Contains(group, "kyverno"):
		return classInKyvernoGroup(kind)
	case apiVersion == "" && (kinds.Of(kind).Name != "" || kind == kyvernov2.PolicyExceptionKind):
		return classInKyvernoGroup(kind)
	case strings.HasSuffix(kind, "Policy") && (groupKind.Group == "" || group == "admissionregistration.k8s.io"):
		return ForeignPolicy
	default:
		return Other
	}
}

// classInKyvernoGroup lists what is not a policy, so that a new or misspelt kind counts as one.
func classInKyvernoGroup(kind string) Class {
	switch {
	case kind == kyvernov2.PolicyExceptionKind:
		return Exception
	case kind == "GlobalContextEntry":
		return GlobalContextEntry
	case strings.HasSuffix(kind, "Report"), strings.HasSuffix(kind, "Request"):
		return Other // These are Kyverno's own records.
	default:
		return Policy
	}
}

// DefaultNamespace gives a policy or an exception the namespace that kubectl apply would.
func DefaultNamespace(object *unstructured.Unstructured) {
	kind := object.GetKind()
	// The prefix covers the kinds that Sluice lacks, whose refusal names them.
	namespaced := kinds.Of(kind).Namespaced || strings.HasPrefix(kind, "Namespaced") || ClassOf(object) == Exception
	switch {
	case !namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(metav1.NamespaceDefault)
	}
}
