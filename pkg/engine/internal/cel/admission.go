package cel

import (
	"cmp"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// The inputs of a ValidatingAdmissionPolicy.
var (
	Object    = Input{"object", types.DynType, func(s *eval.State) (ref.Val, error) { return View(&s.Shown().Object), nil }}
	OldObject = Input{"oldObject", types.DynType, func(s *eval.State) (ref.Val, error) { return View(&s.Shown().OldObject), nil }}
	Params    = Input{Name: "params", Type: types.DynType}
	// Request needs RequestType among the dialect's types.
	Request = Input{"request", types.NewObjectType(requestTypeName), loadRequest}
	// NamespaceObject needs NamespaceType among the dialect's types.
	NamespaceObject = Input{"namespaceObject", types.NewObjectType(namespaceTypeName), loadNamespace}
)

const (
	requestTypeName   = "kubernetes.AdmissionRequest"
	namespaceTypeName = "kubernetes.Namespace"
)

// Fields are the fields of an object type.
type Fields map[string]*apiservercel.DeclType

// ObjectType declares a type that has the fields of all the sets.
func ObjectType(name string, sets ...Fields) *apiservercel.DeclType {
	declared := map[string]*apiservercel.DeclField{}
	for _, fields := range sets {
		for field, t := range fields {
			declared[field] = apiservercel.NewDeclField(field, t, false, nil, nil)
		}
	}
	return apiservercel.NewObjectType(name, declared)
}

// RequestType is Kubernetes' type for `request`, with more fields. The API
// server's own declaration is in a package that depends on client-go.
func RequestType(more Fields) *apiservercel.DeclType {
	text := apiservercel.StringType
	texts := apiservercel.NewListType(text, -1)
	kind := ObjectType("kubernetes.GroupVersionKind", Fields{"group": text, "version": text, "kind": text})
	resource := ObjectType("kubernetes.GroupVersionResource", Fields{"group": text, "version": text, "resource": text})
	return ObjectType(requestTypeName, more, Fields{
		"kind": kind, "resource": resource, "subResource": text,
		"requestKind": kind, "requestResource": resource, "requestSubResource": text,
		"name": text, "namespace": text, "operation": text,
		"dryRun": apiservercel.BoolType, "options": apiservercel.DynType,
		"userInfo": ObjectType("kubernetes.UserInfo", Fields{
			"username": text, "uid": text, "groups": texts, "extra": apiservercel.NewMapType(text, texts, -1),
		}),
	})
}

// NamespaceType is Kubernetes' type for `namespaceObject`.
func NamespaceType() *apiservercel.DeclType {
	text, number, instant := apiservercel.StringType, apiservercel.IntType, apiservercel.TimestampType
	texts, textMap := apiservercel.NewListType(text, -1), apiservercel.NewMapType(text, text, -1)
	condition := ObjectType("kubernetes.NamespaceCondition", Fields{
		"type": text, "status": text, "reason": text, "message": text, "lastTransitionTime": instant,
	})
	return ObjectType(namespaceTypeName, Fields{
		"metadata": ObjectType("kubernetes.NamespaceMetadata", Fields{
			"name": text, "generateName": text, "namespace": text, "UID": text, "resourceVersion": text,
			"labels": textMap, "annotations": textMap, "finalizers": texts, "generation": number,
			"creationTimestamp": instant, "deletionTimestamp": instant, "deletionGracePeriodSeconds": number,
		}),
		"spec":   ObjectType("kubernetes.NamespaceSpec", Fields{"finalizers": texts}),
		"status": ObjectType("kubernetes.NamespaceStatus", Fields{"phase": text, "conditions": apiservercel.NewListType(condition, -1)}),
	})
}

// loadRequest returns the value of `request`. For a request that no API server
// sent, it fills in the fields that one would have set. A request without an
// operation, as in a scan, counts as a CREATE.
func loadRequest(s *eval.State) (ref.Val, error) {
	if !s.Offline {
		return View(&s.Shown().Doc), nil
	}
	described := admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(s.Kind), Resource: metav1.GroupVersionResource(resourceOf(s)), SubResource: s.Subresource,
		RequestSubResource: s.Subresource, Name: s.Name, DryRun: &s.DryRun,
	}
	described.RequestKind, described.RequestResource = &described.Kind, &described.Resource
	base, err := value.From(described)
	operation := cmp.Or(s.Doc.At("operation").Str(), string(admissionv1.Create))
	doc := value.Overlay(base, s.Shown().Doc).With("operation", value.String(operation))
	return View(&doc), err
}

// resourceOf returns the request's resource. The resource name is empty if the
// cluster does not know the kind. That is common offline, and is no error because
// most expressions never read the name.
func resourceOf(s *eval.State) schema.GroupVersionResource {
	if !s.Resource.Empty() {
		return s.Resource
	}
	if served, err := s.Cluster().ResourceFor(s.Context(), s.Parent.GroupVersion().String(), s.Parent.Kind); err == nil {
		return served.Resource
	}
	return s.Parent.GroupVersion().WithResource("")
}

func loadNamespace(s *eval.State) (ref.Val, error) {
	namespace, err := s.NamespaceObject()
	if namespace == nil {
		return types.NullValue, err
	}
	trimmed := *namespace
	trimmed.ManagedFields = nil
	v, err := value.From(&trimmed)
	return View(&v), err
}
