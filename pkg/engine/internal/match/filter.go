package match

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const wrongKind Mismatch = "kinds does not list the object's kind"

// filter is one entry of a match or exclude block. It matches a request if each of
// its fields that is set matches.
type filter struct {
	kinds             []KindSelector
	operations        []admissionv1.Operation
	names, namespaces []string
	annotations       []pair
	selector          *Selector
	namespaceSelector *Selector

	users, groups       []string
	roles, clusterRoles []string
	// exempts marks a filter of an exclude block or of an exception. When there is
	// no requester, as in a scan, such a filter does not match if it names users,
	// groups or roles. A filter of a match block ignores those fields then.
	exempts bool
	// matchesNamespaces tests namespaceSelector against the labels of an object
	// that is itself a Namespace. Otherwise the selector never matches a Namespace.
	matchesNamespaces bool
}

func compileFilter(b *build.Builder, in *kyvernov1.ResourceFilter, path *field.Path) filter {
	resources, at := &in.Resources, path.Child("resources")
	f := filter{
		names:             resources.Names,
		namespaces:        resources.Namespaces,
		annotations:       pairs(resources.Annotations),
		selector:          CompileSelector(b, resources.Selector, at.Child("selector")),
		namespaceSelector: CompileSelector(b, resources.NamespaceSelector, at.Child("namespaceSelector")),
		roles:             in.Roles,
		clusterRoles:      in.ClusterRoles,
		exempts:           true,
	}
	if f.namespaceSelector != nil {
		b.Lookup("namespaceSelector")
	}
	if len(f.roles)+len(f.clusterRoles) > 0 {
		b.Lookup("roles")
	}
	if resources.Name != "" {
		f.names = []string{resources.Name}
	}
	for _, kind := range resources.Kinds {
		f.kinds = append(f.kinds, ParseKind(kind))
	}
	for i, operation := range resources.Operations {
		known := []kyvernov1.AdmissionOperation{kyvernov1.Create, kyvernov1.Update, kyvernov1.Delete, kyvernov1.Connect}
		if !slices.Contains(known, operation) {
			b.Add(field.NotSupported(at.Child("operations").Index(i), operation, known))
		}
		f.operations = append(f.operations, admissionv1.Operation(operation))
	}
	for i, subject := range in.Subjects {
		switch subject.Kind {
		case rbacv1.UserKind:
			f.users = append(f.users, subject.Name)
		case rbacv1.GroupKind:
			f.groups = append(f.groups, subject.Name)
		case rbacv1.ServiceAccountKind:
			f.users = append(f.users, "system:serviceaccount:"+subject.Namespace+":"+subject.Name)
		default:
			b.Add(field.NotSupported(path.Child("subjects").Index(i).Child("kind"), subject.Kind,
				[]string{rbacv1.UserKind, rbacv1.GroupKind, rbacv1.ServiceAccountKind}))
		}
	}
	return f
}

func (f *filter) selectsObjects() bool {
	return len(f.names)+len(f.namespaces)+len(f.annotations) > 0 || f.selector != nil || f.namespaceSelector != nil
}

func (f *filter) selectsUsers() bool {
	return len(f.users)+len(f.groups)+len(f.roles)+len(f.clusterRoles) > 0
}

func (f *filter) selectsRequests() bool {
	return len(f.kinds)+len(f.operations) > 0 || f.selectsObjects()
}

func (f *filter) empty() bool { return !f.selectsRequests() && !f.selectsUsers() }

// check says why the filter does not match the request, if it does not. It tests
// the fields that need a lookup last.
func (f *filter) check(s *eval.State) (Mismatch, error) {
	if len(f.kinds) > 0 && !f.matchesKind(s) {
		return wrongKind, nil
	}
	if len(f.operations) > 0 && !slices.Contains(f.operations, s.Operation) {
		return "operations does not list the request's operation", nil
	}
	if f.selectsObjects() {
		if why, err := f.checkObject(s); why != "" || err != nil {
			return why, err
		}
	}
	if f.selectsUsers() && (f.exempts || hasRequester(s.Request)) {
		return f.checkUser(s)
	}
	if !f.selectsRequests() {
		return "the filter is empty", nil
	}
	return "", nil
}

// matchesKind reports whether the filter lists the request's kind. An exclusion or
// an exception may also name the subresource that a change came through, such as
// Deployment/scale.
func (f *filter) matchesKind(s *eval.State) bool {
	return f.listsKind(s.Request, s.Subresource) ||
		s.CountsAsPod() && f.listsKind(s.Request, "") ||
		f.exempts && s.Sent != nil && f.listsKind(s.Request, s.Sent.Subresource)
}

func (f *filter) listsKind(r *eval.Request, subresource string) bool {
	for i := range f.kinds {
		if f.kinds[i].Matches(r.Parent, subresource) {
			return true
		}
	}
	return false
}

func (f *filter) checkObject(s *eval.State) (Mismatch, error) {
	switch {
	case len(f.names) > 0 && !glob.MatchAny(f.names, NameOf(s.Request)):
		return "names does not list the object's name", nil
	case len(f.namespaces) > 0 && !glob.MatchAny(f.namespaces, s.MatchNamespace()):
		return "namespaces does not list the object's namespace", nil
	}
	if why, err := f.checkMetadata(s); why != "" || err != nil {
		return why, err
	}
	switch {
	case f.namespaceSelector == nil:
		return "", nil
	case s.IsNamespace() && f.matchesNamespaces:
		if !f.namespaceSelector.Matches(s.Matched().At("metadata", "labels")) {
			return "namespaceSelector does not match the Namespace's own labels", nil
		}
		return "", nil
	case s.IsNamespace():
		return "namespaceSelector never matches a Namespace", nil
	}
	if holds, err := f.namespaceSelector.MatchesNamespace(s); !holds {
		return "namespaceSelector does not match the namespace's labels", err
	}
	return "", nil
}

// NameOf returns what names are compared with. The body of an exec has no name,
// and an object that is being mutated may have only a generateName.
func NameOf(r *eval.Request) string {
	metadata := r.Matched().At("metadata")
	if r.Subresource != "" {
		return cmp.Or(r.Name, metadata.At("name").Str())
	}
	return cmp.Or(metadata.At("name").Str(), metadata.At("generateName").Str())
}

// checkMetadata tests annotations and labels.
func (f *filter) checkMetadata(s *eval.State) (Mismatch, error) {
	if len(f.annotations) == 0 && f.selector == nil {
		return "", nil
	}
	metadata, err := s.SelectedMetadata()
	if err != nil {
		return "the object cannot be read", err
	}
	why := f.metadataMismatch(metadata)
	if why != "" && f.guardsUpdates(s) && f.metadataMismatch(s.OldObject.At("metadata")) == "" {
		return "", nil
	}
	return why, nil
}

func (f *filter) metadataMismatch(metadata value.Value) Mismatch {
	switch {
	case !hasPairs(metadata.At("annotations"), f.annotations):
		return "annotations does not match the object's annotations"
	case !f.selector.Matches(metadata.At("labels")):
		return "selector does not match the object's labels"
	default:
		return ""
	}
}

// guardsUpdates reports whether the request is an update, and the filter belongs
// to a validate rule and lists UPDATE without CREATE. Such a rule restricts
// changes to the selected objects. It must also match on the old labels and
// annotations, or an update could avoid the rule by removing the label in the same
// request.
func (f *filter) guardsUpdates(s *eval.State) bool {
	return s.Phase == eval.Validating && !f.exempts && s.Operation == admissionv1.Update && s.Kind == s.Parent && !s.OldObject.IsNull() &&
		len(f.operations) > 0 && !slices.Contains(f.operations, admissionv1.Create)
}

func hasRequester(r *eval.Request) bool {
	return r.User.Username != "" || len(r.User.Groups) > 0 || !r.Doc.At("roles").IsNull() || !r.Doc.At("clusterRoles").IsNull()
}

func (f *filter) checkUser(s *eval.State) (Mismatch, error) {
	if !hasRequester(s.Request) {
		return "the request has no user", nil
	}
	if len(f.users)+len(f.groups) > 0 && !glob.MatchAny(f.users, s.User.Username) &&
		!slices.ContainsFunc(s.User.Groups, func(group string) bool { return glob.MatchAny(f.groups, group) }) {
		return "subjects does not list the user", nil
	}
	if len(f.roles)+len(f.clusterRoles) == 0 {
		return "", nil
	}
	bound, err := s.Roles()
	switch {
	case len(f.roles) > 0 && !overlap(f.roles, bound.Namespaced):
		return "roles lists none of the user's", err
	case len(f.clusterRoles) > 0 && !overlap(f.clusterRoles, bound.Cluster):
		return "clusterRoles lists none of the user's", err
	default:
		return "", err
	}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}
