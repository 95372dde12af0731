package lookup

import (
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// BindServiceAccount binds the requester's name and namespace, which are empty
// unless it is a ServiceAccount.
func BindServiceAccount(s *eval.State) {
	namespace, name := ServiceAccount(s.User.Username)
	s.Bind("serviceAccountName", value.String(name), scope.FromRequest)
	s.Bind("serviceAccountNamespace", value.String(namespace), scope.FromRequest)
}

// ServiceAccount splits the username of a ServiceAccount. Both parts are empty
// for any other user.
func ServiceAccount(username string) (namespace, name string) {
	if account, ok := strings.CutPrefix(username, "system:serviceaccount:"); ok {
		if namespace, name, ok = strings.Cut(account, ":"); ok {
			return namespace, name
		}
	}
	return "", ""
}

// BindImages binds the images of a workload, if it has any.
func BindImages(s *eval.State, object value.Value) {
	images, present, err := image.Variable(object, s.DefaultRegistry)
	switch {
	case err != nil:
		s.BindLazy("images", failure{err}, scope.FromRequest)
	case present:
		s.Bind("images", images, scope.FromRequest)
	}
}

// failure is a variable that is an error only for the rules that read it.
type failure struct{ err error }

func (f failure) Load(*scope.Scope) (value.Value, error) { return value.Value{}, f.err }

// BindRoles adds the requester's roles to the request.
func BindRoles(s *eval.State) error {
	roles, err := s.Roles()
	if s.PolicyNamespace != "" && !s.Offline { // the bindings elsewhere are not a tenant's to read
		roles.Namespaced = slices.DeleteFunc(slices.Clone(roles.Namespaced), func(role string) bool {
			return !strings.HasPrefix(role, s.PolicyNamespace+":")
		})
	}
	request := *s.Request
	if len(roles.Namespaced) > 0 {
		request.Doc = request.Doc.With("roles", value.Strings(roles.Namespaced))
	}
	if len(roles.Cluster) > 0 {
		request.Doc = request.Doc.With("clusterRoles", value.Strings(roles.Cluster))
	}
	s.SetRequest(&request)
	return err
}
