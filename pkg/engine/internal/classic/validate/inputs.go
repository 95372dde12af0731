package validate

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/cel"
)

// Inputs reports what a body depends on, apart from its {{ }} variables. object is
// set if it checks the content of the object. change is set if it reads the
// requester, the old object or another part of the request.
func Inputs(body Body) (object, change bool) {
	switch body := body.(type) {
	case *celRule:
		others := []cel.Input{cel.OldObject, cel.Request, cel.Authorizer, cel.RequestResource}
		return body.unit.Reads(cel.Object), slices.ContainsFunc(others, body.unit.Reads)
	case *deny:
		return false, false
	case loops:
		return slices.ContainsFunc(body, func(f forEach) bool {
			object, _ := Inputs(f.body)
			return object
		}), false
	default:
		return true, false
	}
}
