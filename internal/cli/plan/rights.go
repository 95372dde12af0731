package plan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
)

// UseSluicesRights has rules read and write as Sluice would. It is for a session that stores nothing.
func (o *Options) UseSluicesRights() { o.asSluice = true }

// rulesClient returns the client that rules read and write with. To predict with Sluice's
// rights it impersonates Sluice, if the user may. If not, the user makes each request,
// but only after the API server has said that Sluice may make it too.
func (s *Session) rulesClient(ctx context.Context, config *rest.Config) (*cluster.Client, error) {
	if !s.options.asSluice {
		return s.client, nil
	}
	username := s.options.username
	impersonation := authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "users", Name: username}
	groups := []string{user.AllAuthenticated}
	if namespace, name, err := serviceaccount.SplitUsername(username); err == nil {
		impersonation.Resource, impersonation.Namespace, impersonation.Name = "serviceaccounts", namespace, name
		groups = append(groups, serviceaccount.MakeGroupNames(namespace)...)
	}
	may, err := s.client.May(ctx, impersonation)
	if err != nil {
		return nil, fmt.Errorf("check whether you may impersonate %s: %w", username, err)
	}
	mayAsk, err := s.client.May(ctx, authorizationv1.ResourceAttributes{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"})
	if err != nil {
		return nil, fmt.Errorf("check whether you may review the rights of %s: %w", username, err)
	}
	config = rest.CopyConfig(config)
	switch {
	case may.Allowed:
		config.Impersonate = rest.ImpersonationConfig{UserName: username}
	case mayAsk.Allowed:
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return &rightsChecker{next: next, reviewer: s.client, username: username, groups: groups}
		})
	default:
		s.usersRights = true
	}
	return cluster.New(config, cluster.Options{})
}

// rightsChecker refuses the requests that another user may not make, in the API server's words.
type rightsChecker struct {
	next     http.RoundTripper
	reviewer *cluster.Client
	username string
	groups   []string
	// answers holds a bool for each ResourceAttributes that was asked about.
	answers sync.Map
}

var requestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (c *rightsChecker) RoundTrip(r *http.Request) (*http.Response, error) {
	info, err := requestInfos.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return c.next.RoundTrip(r)
	}
	right := authorizationv1.ResourceAttributes{
		Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
	}
	allowed, err := c.allows(r.Context(), right)
	if allowed {
		return c.next.RoundTrip(r)
	}
	if r.Body != nil {
		_ = r.Body.Close() // it is in memory
	}
	if err != nil {
		return nil, fmt.Errorf("check the rights of %s: %w", c.username, err)
	}
	return c.refusal(r, right)
}

// allows asks for the right in all namespaces first, so that one answer serves many objects.
func (c *rightsChecker) allows(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	everywhere := right
	everywhere.Namespace, everywhere.Name = "", ""
	for _, asked := range []authorizationv1.ResourceAttributes{everywhere, right} {
		allowed, known := c.answers.Load(asked)
		if !known {
			status, err := c.reviewer.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{User: c.username, Groups: c.groups, ResourceAttributes: &asked})
			if err != nil {
				return false, err
			}
			allowed = status.Allowed
			c.answers.Store(asked, allowed)
		}
		if allowed.(bool) {
			return true, nil
		}
	}
	return false, nil
}

func (c *rightsChecker) refusal(r *http.Request, right authorizationv1.ResourceAttributes) (*http.Response, error) {
	scope := "at the cluster scope"
	if right.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", right.Namespace)
	}
	cause := fmt.Errorf("User %q cannot %s resource %q in API group %q %s", //nolint:staticcheck // these are the API server's words
		c.username, right.Verb, path.Join(right.Resource, right.Subresource), right.Group, scope)
	status := apierrors.NewForbidden(schema.GroupResource{Group: right.Group, Resource: right.Resource}, right.Name, cause).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusForbidden, Request: r,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
