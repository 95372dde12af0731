package webhookconfig

import "strings"

// stampPrefix begins the segment of a path that holds a stamp. No route begins with it.
const stampPrefix = "/beside-"

// StampMutating puts what stamp returns, unless that is empty, in the paths of the mutating webhooks. A
// request then shows which registration it was sent under. Changed signals a new stamp. Call it before Run.
func (r *Registrar) StampMutating(stamp func() string, changed <-chan struct{}) {
	r.stamp, r.stampChanged = stamp, changed
}

// CutStamp splits a path, which has no secret, after its stamp. That is "" if it has none.
func CutStamp(path string) (stamp, rest string) {
	stamped, ok := strings.CutPrefix(path, stampPrefix)
	end := strings.IndexByte(stamped, '/')
	if !ok || end < 0 {
		return "", path
	}
	return stamped[:end], stamped[end:]
}

// pathOf returns the path at which the policies of a route are registered.
func (s *settings) pathOf(m *routePolicies) string {
	if s.stamp == "" || !m.route.Mutating {
		return m.route.Path()
	}
	return stampPrefix + s.stamp + m.route.Path()
}
