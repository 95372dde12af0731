package eval

import (
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// A View reshapes the objects of a request for the expressions of a rule, as
// when a rule for Pods judges a controller. Its type must be comparable.
type View interface {
	Of(object value.Value) value.Value
}

// viewed is a request as a view shows it. It is kept from rule to rule, so that
// rules with the same view share the work.
type viewed struct {
	view            View
	original, shown *Request
}

// SetView has expressions see the request through a view, until Restore. With
// nil, they see it as it is. Matching and patching always use the request itself.
func (s *State) SetView(view View) {
	if view != s.view {
		s.view = view
		s.Bind(scope.RequestVariable, s.Shown().Doc, scope.FromRequest)
	}
}

// Shown returns the request as expressions see it.
func (s *State) Shown() *Request {
	if s.view == nil {
		return s.Request
	}
	if s.viewed.original != s.Request || s.viewed.view != s.view {
		shown := *s.Request
		if !shown.Object.IsNull() {
			shown.Object = s.view.Of(shown.Object)
			shown.Doc = shown.Doc.With("object", shown.Object)
		}
		if !shown.OldObject.IsNull() {
			shown.OldObject = s.view.Of(shown.OldObject)
			shown.Doc = shown.Doc.With("oldObject", shown.OldObject)
		}
		s.viewed = viewed{s.view, s.Request, &shown}
	}
	return s.viewed.shown
}
