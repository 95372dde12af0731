package lookup

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Variable stands for a {{ }} in the result of WrittenPath.
const Variable = "*"

var variables = regexp.MustCompile(`(?s)\{\{.*?\}\}+`)

// WrittenPath returns the resource that a urlPath names before its variables are substituted.
// It returns false if variables choose the group, the resource or the subresource.
func WrittenPath(text string) (apipath.Path, bool) {
	masked := variables.ReplaceAllLiteralString(text, Variable)
	withoutQuery, _, _ := strings.Cut(masked, "?")
	p, ok := apipath.Parse(withoutQuery)
	if !ok || strings.ContainsAny(withoutQuery, "{}") || strings.Contains(p.Resource.Group+p.Resource.Resource+p.Subresource, Variable) {
		return apipath.Path{}, false
	}
	return p, true
}

// checkPath refuses a path that, after substitution, names another resource than the policy's
// text does. Their values may be any requester's text, and the author of a namespaced policy
// was checked only for the rights that the written path needs.
func (c *apiCall) checkPath(s *eval.State, path string) error {
	if climbs(path) && !climbs(c.writtenPath) {
		return fmt.Errorf(`%w: a variable has put ".." into urlPath`, eval.ErrRefused)
	}
	if s.PolicyNamespace == "" {
		return nil
	}
	written, known := WrittenPath(c.writtenPath)
	if !known {
		return nil
	}
	got, _ := apipath.Parse(path)
	sameName := got.Name == written.Name || strings.Contains(written.Name, Variable)
	if !sameName || got.Resource.GroupResource() != written.Resource.GroupResource() || got.Subresource != written.Subresource {
		return fmt.Errorf("%w: a variable has led urlPath away from the %s that it spells out", eval.ErrRefused, written.Resource.Resource)
	}
	return nil
}

// climbs reports whether a path has the segment "..".
func climbs(path string) bool {
	u, err := url.Parse(path)
	return err == nil && slices.Contains(strings.Split(u.Path, "/"), "..")
}
