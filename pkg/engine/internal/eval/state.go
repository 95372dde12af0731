// Package eval holds what every kind of rule works with: the request, the
// variables, the cluster, and the outcome.
package eval

import (
	"fmt"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/memory"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// State is one evaluation of one request. It belongs to one goroutine.
type State struct {
	scope.Scope
	*Request
	// Policy is that of the current rule. It may be nil.
	Policy *model.Key
	// PolicyNamespace confines the current rule, unless it is empty.
	PolicyNamespace string
	// Phase is that of the current rule.
	Phase Phase
	// MaxCost bounds the work of one CEL expression. Zero is the default.
	MaxCost int
	// Mocked is an object of the variables that are mocked for the current rule.
	Mocked value.Value
	// Explain, if set, is told in words of each step that the current rule takes.
	Explain func(step string)
	// Partial finds what partial exceptions allow the current rule, if it is a CEL policy's.
	Partial interface {
		Allowances() (images, values []string, err error)
	}
	// Matcher matches the current rule again, after the request has been replaced.
	Matcher interface{ Rematch() bool }
	// Exceptions are those that name the current rule.
	Exceptions []*Exception
	// ExceptionIndex indexes Exceptions. It is nil if there are none.
	ExceptionIndex *ExceptionIndex
	// PartialExceptions are those that apply to the request, but excuse only some of
	// the current rule's findings. Its Gate leaves them here for its body.
	PartialExceptions []*Exception
	// Violations say where a diagnosed request fails the current rule.
	Violations []model.Violation
	// Arrived is the object before any mutation.
	Arrived value.Value
	// ForCleanup says that the current policy deletes the objects that it passes. A lookup
	// that fails must then not look like one that found nothing.
	ForCleanup bool
	// Replayed says that the request was rebuilt from the fields that were retained of it.
	Replayed bool
	// Images reaches image registries. It may be nil. Package verify is the way to use it.
	Images model.Images
	// Observer, if set, is told of the objects that the current rule reads.
	Observer Observer
	// ServicePosts counts the POSTs to services. They are the only calls that may have an
	// effect, since a POST to the API server is a dry run.
	ServicePosts int
	// Abandoned, if set, is the error of every call. CEL may go on after an error, and an
	// evaluation that is to be repeated must have no effect.
	Abandoned error

	// applied holds the lists that Outcome.Exceptions refers to.
	applied   [][]*Exception
	cluster   Cluster
	lookups   *Lookups
	account   *memory.Account
	namespace *corev1.Namespace
	roles     *Roles
	view      View
	viewed    viewed
	digests   *sync.Map
}

// Roles are the roles bound to a requester.
type Roles struct{ Namespaced, Cluster []string }

// Start prepares a state whose Scope has been reset.
func (s *State) Start(cluster Cluster, lookups *Lookups, request *Request) {
	*s = State{Scope: s.Scope, cluster: cluster, lookups: lookups}
	s.SetRequest(request)
}

// SetRequest shadows the request, until Restore.
func (s *State) SetRequest(request *Request) {
	s.Request, s.viewed = request, viewed{}
	s.Deleting = request.Operation == admissionv1.Delete
	s.Subject = request.Object
	s.Bind(scope.RequestVariable, s.Shown().Doc, scope.FromRequest)
}

// Cluster returns the cluster as far as the current policy may see it.
func (s *State) Cluster() Cluster {
	if s.PolicyNamespace == "" {
		return s.cluster
	}
	return confined{s.cluster, s.PolicyNamespace}
}

// Confine returns an error unless the current policy may write to ref.
func (s *State) Confine(ref Ref) error {
	return Confine(s.Context(), s.cluster, s.PolicyNamespace, ref)
}

// NamespaceObject returns the Namespace that holds the object, or nil if none does.
func (s *State) NamespaceObject() (*corev1.Namespace, error) {
	name := s.ObjectNamespace()
	if name == "" {
		return nil, nil
	}
	if s.namespace == nil || s.namespace.Name != name { // a target may be in another one than its trigger
		namespace, err := s.cluster.Namespace(s.Context(), name)
		if err != nil {
			return nil, fmt.Errorf("failed to get namespace %s: %w", name, err)
		}
		s.namespace = namespace
	}
	return s.namespace, nil
}

// Roles returns the requester's roles.
func (s *State) Roles() (Roles, error) {
	if s.Offline || s.User.Username == "" {
		return Roles{Texts(s.Doc.At("roles")), Texts(s.Doc.At("clusterRoles"))}, nil
	}
	if s.roles == nil {
		roles, clusterRoles, err := s.cluster.Roles(s.Context(), s.User, s.Namespace)
		if err != nil {
			return Roles{}, fmt.Errorf("failed to get the roles of %s: %w", s.User.Username, err)
		}
		s.roles = &Roles{roles, clusterRoles}
	}
	return *s.roles, nil
}

// Digests maps each tag that this evaluation has resolved to its digest. Unlike the
// state itself, the map may be used from many goroutines.
func (s *State) Digests() *sync.Map {
	if s.digests == nil {
		s.digests = new(sync.Map)
	}
	return s.digests
}

// ShareDigests makes the state part of the evaluation that digests came from.
func (s *State) ShareDigests(digests *sync.Map) { s.digests = digests }

// Texts returns the strings of an array.
func Texts(array value.Value) []string {
	items := array.Items()
	if len(items) == 0 {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.Str()
	}
	return texts
}

// Text substitutes a template that must give a string. A nil one gives "".
func (s *State) Text(t *template.Template) (string, error) {
	if t == nil {
		return "", nil
	}
	v, err := t.Eval(&s.Scope)
	if err == nil && v.Kind() != value.KindString {
		err = fmt.Errorf("{{ %s }} must give a string, not %s", t.Variables()[0].Text, v.Kind())
	}
	return v.Str(), err
}

// Checkpoint is a point to which a State can return.
type Checkpoint struct {
	mark    int
	request *Request
	subject value.Value
	view    View
}

// Save returns a checkpoint for Restore.
func (s *State) Save() Checkpoint { return Checkpoint{s.Mark(), s.Request, s.Subject, s.view} }

// Restore undoes the bindings, requests and views since Save.
func (s *State) Restore(c Checkpoint) {
	s.Release(c.mark)
	s.view = c.view
	if s.Subject = c.subject; s.Request != c.request {
		s.Request, s.Deleting = c.request, c.request.Operation == admissionv1.Delete
	}
}
