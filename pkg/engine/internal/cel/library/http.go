package library

import (
	"fmt"
	"net/http"
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	clientType = newOpaqueType[client]("kyverno.HTTP")
	httpInput  = clientType.input("http", func(s *eval.State) client { return client{state: s} })

	errNoURL = fmt.Errorf("%w: the URL is empty", eval.ErrRefused)
)

// client is the value of `http`. The cluster decides which services it reaches.
type client struct {
	state    *eval.State
	caBundle string
}

func httpFunctions() []celgo.EnvOption {
	return slices.Concat(
		method(clientType, "Client", clientType.Type, client.withCABundle, stringType),
		method(clientType, "Get", types.DynType, client.get, stringType),
		method(clientType, "Get", types.DynType, client.get, stringType, mapType),
		method(clientType, "Post", types.DynType, client.post, stringType, types.DynType),
		method(clientType, "Post", types.DynType, client.post, stringType, types.DynType, mapType),
	)
}

func (c client) withCABundle(a args) (ref.Val, error) {
	return clientType.wrap(client{c.state, a.text(0)}), nil
}

func (c client) get(a args) (ref.Val, error) {
	headers, err := a.texts(1)
	if err != nil {
		return nil, err
	}
	return c.send(eval.Call{Method: http.MethodGet, URL: a.text(0), Headers: headers})
}

func (c client) post(a args) (ref.Val, error) {
	headers, err := a.texts(2)
	if err != nil {
		return nil, err
	}
	sent, err := encode(c.state, a[1])
	if err != nil {
		return nil, err
	}
	return c.send(eval.Call{Method: http.MethodPost, URL: a.text(0), Headers: headers, Body: sent})
}

func (c client) send(call eval.Call) (ref.Val, error) {
	const failed = "request failed"
	if call.URL == "" { // the call would be taken for one to the API server
		return nil, lookupFailed(failed, errNoURL)
	}
	call.CABundle = c.caBundle
	reply, err := c.state.Call(call)
	if err == nil {
		err = c.state.Spend(reply.Bytes)
	}
	if err != nil {
		return nil, lookupFailed(failed, err)
	}
	return response(reply), nil
}

// response builds the result of an HTTP call. It has statusCode, and the members
// of the reply if that is a JSON object. It also has the whole reply as body,
// unless the reply has a member of that name.
func response(reply eval.Loaded) ref.Val {
	const bodyKey, statusKey = "body", "statusCode"
	members := []value.Member{{Key: bodyKey, Value: reply.Value}}
	members = append(members, reply.Value.Members()...)
	members = append(members, value.Member{Key: statusKey, Value: value.Int(int64(reply.StatusCode))})
	return mapOf(value.Object(members...), func(m value.Member) ref.Val {
		if m.Key == statusKey {
			return view(m.Value)
		}
		return parsed(m.Value)
	})
}
