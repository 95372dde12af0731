package eval

import (
	"net/http"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Call makes an HTTP request as the current policy, and parses the reply.
func (s *State) Call(call Call) (Loaded, error) {
	if s.Abandoned != nil {
		return Loaded{}, s.Abandoned
	}
	if call.URL != "" && call.Method == http.MethodPost {
		s.ServicePosts++
	}
	send := func(f fetch) error { return f.call(s.Cluster(), call) }
	target, onServer := apipath.Parse(call.Path)
	// A service, which may also be behind the subresource proxy, could answer each call differently.
	if !onServer || call.URL != "" || call.Method != http.MethodGet || !plainSubresource(target.Subresource) {
		return s.fetchAlone(send)
	}
	return s.fetchShared(readKey{path: call.Path, list: target.IsCollection()}, send)
}

func (f fetch) call(cluster Cluster, call Call) error {
	reserved := false
	call.Reserve = func(bytes int) error {
		reserved = true
		return f.reserve(bytes)
	}
	reply, err := cluster.Call(f.ctx, call)
	if err != nil {
		return err
	}
	text := asString(reply.Body)
	if !reserved { // the body is still the cluster's own
		if err := f.reserve(len(text)); err != nil {
			return err
		}
		text = string(reply.Body)
	}
	if err := f.reserve(parsedSize(text)); err != nil {
		return err
	}
	content, err := value.Parse(text)
	f.Loaded = Loaded{Value: content, Bytes: len(text), StatusCode: reply.StatusCode, IsJSON: err == nil}
	return nil
}
