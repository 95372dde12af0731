package cel

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types/ref"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// The inputs that ask what the requester may do.
var (
	Authorizer = Input{"authorizer", library.AuthorizerType, func(s *eval.State) (ref.Val, error) {
		return library.NewAuthorizerVal(requester(s), reviewer{s}), nil
	}}
	RequestResource = Input{"authorizer.requestResource", library.ResourceCheckType, func(s *eval.State) (ref.Val, error) {
		return library.NewResourceAuthorizerVal(requester(s), reviewer{s}, reviewer{s}), nil
	}}
)

func requester(s *eval.State) user.Info {
	sent := s.Doc.At("userInfo")
	info := &user.DefaultInfo{Name: s.User.Username, Groups: s.User.Groups, UID: sent.At("uid").Str(), Extra: map[string][]string{}}
	for _, m := range sent.At("extra").Members() {
		info.Extra[m.Key] = eval.Texts(m.Value)
	}
	return info
}

// reviewer answers the questions of CEL's `authorizer` with SubjectAccessReviews.
// It also describes the request's resource, for authorizer.requestResource.
type reviewer struct{ s *eval.State }

func (r reviewer) GetName() string                          { return r.s.Name }
func (r reviewer) GetNamespace() string                     { return r.s.Namespace }
func (r reviewer) GetSubresource() string                   { return r.s.Subresource }
func (r reviewer) GetResource() schema.GroupVersionResource { return resourceOf(r.s) }

// Authorize ignores its context, which the library does not derive from the request's.
func (r reviewer) Authorize(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	who := a.GetUser()
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range who.GetExtra() {
		spec.Extra[key] = values
	}
	if a.IsResourceRequest() {
		spec.ResourceAttributes = resourceAttributes(a)
	} else {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Path: a.GetPath(), Verb: a.GetVerb()}
	}
	status, err := r.s.Cluster().Allowed(r.s.Context(), spec)
	if err != nil {
		// If the error were returned, the expression would see "not allowed", and
		// that could skip the rule.
		Abort(fmt.Errorf("failed to ask the authorizer: %w", err))
	}
	if status.EvaluationError != "" {
		err = errors.New(status.EvaluationError)
	}
	if status.Allowed {
		return authorizer.DecisionAllow, status.Reason, err
	}
	return authorizer.DecisionNoOpinion, status.Reason, err
}

// resourceAttributes converts a question for a SubjectAccessReview. It leaves out
// a selector that does not parse. That is safe, since the review then asks for a
// wider right.
func resourceAttributes(a authorizer.Attributes) *authorizationv1.ResourceAttributes {
	out := &authorizationv1.ResourceAttributes{
		Verb: a.GetVerb(), Group: a.GetAPIGroup(), Version: a.GetAPIVersion(), Resource: a.GetResource(),
		Subresource: a.GetSubresource(), Namespace: a.GetNamespace(), Name: a.GetName(),
	}
	if labels, err := a.GetLabelSelector(); err == nil && len(labels) > 0 {
		out.LabelSelector = &authorizationv1.LabelSelectorAttributes{RawSelector: labels.String()}
	}
	if fields, err := a.GetFieldSelector(); err == nil && len(fields) > 0 {
		out.FieldSelector = new(authorizationv1.FieldSelectorAttributes)
		for _, f := range fields {
			operator := metav1.FieldSelectorOpIn
			if f.Operator == selection.NotEquals {
				operator = metav1.FieldSelectorOpNotIn
			}
			out.FieldSelector.Requirements = append(out.FieldSelector.Requirements,
				metav1.FieldSelectorRequirement{Key: f.Field, Operator: operator, Values: []string{f.Value}})
		}
	}
	return out
}
