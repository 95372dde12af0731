package why

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// Subject is an object, with the request that would be made for it.
type Subject struct {
	resource  engine.APIResource
	operation admissionv1.Operation
	// old is nil for a CREATE. For a DELETE, it is the same as object.
	object, old *unstructured.Unstructured
	// namePattern is a glob for the names that the object may get, if it has none of its own.
	namePattern string
}

// generatedSuffix matches what the API server adds to a generateName.
const generatedSuffix = "?????"

func (s Subject) ref() engine.Ref {
	return engine.Ref{APIVersion: s.object.GetAPIVersion(), Kind: s.object.GetKind(), Namespace: s.object.GetNamespace(), Name: cmp.Or(s.namePattern, s.object.GetName())}
}

// nameAfter gives the object a name that matches a pattern.
func (s *Subject) nameAfter(pattern string) {
	s.namePattern = pattern
	s.object.SetName(strings.NewReplacer("?", "x", "*", "x").Replace(pattern))
}

// FromFile returns the subject for a document. namespace is for one that names none.
// Without an operation, it is an UPDATE if the object is stored and a CREATE if not.
func (j *Judge) FromFile(ctx context.Context, d manifest.Document, namespace string, operation admissionv1.Operation) (Subject, error) {
	subject, err := j.fromObject(ctx, d.Object.DeepCopy(), namespace, operation)
	if err != nil {
		return Subject{}, &manifest.Error{Path: d.Path, Line: d.Line, Err: err}
	}
	return subject, nil
}

func (j *Judge) fromObject(ctx context.Context, object *unstructured.Unstructured, namespace string, operation admissionv1.Operation) (s Subject, err error) {
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return s, errors.New("apiVersion and kind are required")
	}
	// The accessors of an Unstructured would pass over a value of the wrong type.
	metadata, _ := object.Object["metadata"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(metadata, &metav1.ObjectMeta{}); err != nil {
		return s, fmt.Errorf("metadata has a value of the wrong type, such as a label that needs quotes: %w", err)
	}
	s = Subject{object: object, operation: operation}
	if s.resource, err = j.Client.ResourceFor(ctx, object.GetAPIVersion(), object.GetKind()); err != nil {
		return s, err
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	if !s.resource.Namespaced {
		object.SetNamespace("")
	}
	switch {
	case object.GetName() == "" && object.GetGenerateName() == "":
		return s, errors.New("metadata.name is required")
	case object.GetName() == "":
		s.nameAfter(object.GetGenerateName() + generatedSuffix)
	case operation != admissionv1.Create:
		s.old, err = j.Client.Get(ctx, s.ref())
		if apierrors.IsNotFound(err) {
			s.old = nil
		} else if err != nil {
			return s, fmt.Errorf("%w; with --operation CREATE it need not be read", err)
		}
	}
	if err := j.setDefaults(ctx, &s); err != nil {
		return s, err
	}
	if isNamespace(object) {
		j.lookups.newNamespaces[object.GetName()] = object.GetLabels()
	}
	return s, s.chooseOperation()
}

// chooseOperation completes a subject from a file, whose stored version has been read.
func (s *Subject) chooseOperation() error {
	switch {
	case s.old == nil && s.operation != "" && s.operation != admissionv1.Create:
		return fmt.Errorf("%s is not stored, so it can only be created", s.ref())
	case s.old == nil:
		s.operation = admissionv1.Create
	case s.operation == admissionv1.Delete:
		s.object = s.old
	default:
		s.operation = admissionv1.Update
		s.object.Object = appliedTo(s.old, s.object.Object)
	}
	return nil
}

// setDefaults adds what the API server would before it calls any webhook.
func (j *Judge) setDefaults(ctx context.Context, s *Subject) error {
	setBuiltInDefaults(s.object)
	if !strings.Contains(s.resource.Resource.Group, ".") {
		return nil
	}
	crd, err := j.Client.Dynamic().Resource(cluster.Definitions).Get(ctx, s.resource.Resource.GroupResource().String(), metav1.GetOptions{})
	switch {
	case err == nil:
		s.object = plan.WithDefaults(s.object, crd)
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return fmt.Errorf("read the CRD of %s: %w", s.object.GetKind(), err)
	}
	return nil
}

// FromCluster returns the subject for a stored object, whose kind is written as for
// kubectl. Without an operation, it is judged as if it were being created.
func (j *Judge) FromCluster(ctx context.Context, kind, namespace, name string, operation admissionv1.Operation) (s Subject, err error) {
	discovery := memory.NewMemCacheClient(j.Client.Typed().Discovery())
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(discovery), discovery, nil)
	found, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(kind)).WithVersion(""))
	if meta.IsNoMatchError(err) {
		return s, fmt.Errorf("there is no file %s/%s, and the cluster serves no kind %q", kind, name, kind)
	} else if err != nil {
		return s, err
	}
	s.operation = cmp.Or(operation, admissionv1.Create)
	ref := engine.Ref{APIVersion: found.GroupVersion().String(), Kind: found.Kind, Namespace: namespace, Name: name}
	if s.resource, err = j.Client.ResourceFor(ctx, ref.APIVersion, ref.Kind); err != nil {
		return s, err
	}
	if s.object, err = j.Client.Get(ctx, ref); err != nil {
		return s, err
	}
	if s.operation != admissionv1.Create {
		s.old = s.object
	}
	return s, nil
}

func isNamespace(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == "Namespace"
}

// requestFor builds the review that an API server would send.
func (j *Judge) requestFor(s Subject) (*engine.Request, error) {
	kind, resource := metav1.GroupVersionKind(s.resource.Kind), metav1.GroupVersionResource(s.resource.Resource)
	sent := &admissionv1.AdmissionRequest{
		UID: uuid.NewUUID(), Kind: kind, RequestKind: &kind, Resource: resource, RequestResource: &resource,
		Namespace: s.object.GetNamespace(), Name: s.object.GetName(), Operation: s.operation, UserInfo: j.user, DryRun: new(false),
	}
	if isNamespace(s.object) {
		sent.Namespace = sent.Name
	}
	if s.operation != admissionv1.Delete {
		sent.Object.Object = s.object
	}
	if s.old != nil {
		sent.OldObject.Object = s.old
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: sent})
	if err != nil {
		return nil, err
	}
	request, err := j.engine.DecodeReview(string(body))
	if err != nil {
		return nil, err
	}
	request.Diagnose()
	return request, nil
}
