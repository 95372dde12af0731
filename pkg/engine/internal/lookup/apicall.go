package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cluster/apipath"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// apiCall gives the reply of the API server or of a service.
type apiCall struct {
	method, writtenPath string
	path, url, caBundle *template.Template
	headers, data       []pair
	query               *query
	fallback            value.Value
}

type pair struct{ key, value *template.Template }

func compileAPICall(b *build.Builder, in *kyvernov1.APICall, path *field.Path) *apiCall {
	c := &apiCall{
		method:      cmp.Or(in.Method, http.MethodGet),
		writtenPath: in.URLPath,
		path:        b.Text(in.URLPath, path.Child("urlPath")),
		query:       compileQuery(b, in.JMESPath, false, path.Child("jmesPath")),
		fallback:    b.JSON(in.Default, path.Child("default")),
	}
	if c.method != http.MethodGet && c.method != http.MethodPost {
		b.Add(field.NotSupported(path.Child("method"), in.Method, []string{http.MethodGet, http.MethodPost}))
	}
	if (in.URLPath == "") == (in.Service == nil) {
		b.Invalid(path, "exactly one of urlPath and service is required")
	}
	if target, known := WrittenPath(in.URLPath); known && c.method == http.MethodPost {
		WarnOfPost(b, target, path)
	}
	for i, member := range in.Data {
		at := path.Child("data").Index(i)
		c.data = append(c.data, pair{b.Text(member.Key, at.Child("key")), b.Template(b.JSON(member.Value, at.Child("value")), "", at.Child("value"))})
	}
	if service, path := in.Service, path.Child("service"); service != nil {
		c.url = requiredText(b, service.URL, path.Child("url"))
		c.caBundle = b.Text(service.CABundle, path.Child("caBundle"))
		for i, header := range service.Headers {
			at := path.Child("headers").Index(i)
			c.headers = append(c.headers, pair{requiredText(b, header.Key, at.Child("key")), b.Text(header.Value, at.Child("value"))})
		}
	}
	return c
}

// WarnOfPost warns an author who seems to rely on the effect of a POST, which is only a dry
// run.
func WarnOfPost(b *build.Builder, target apipath.Path, path *field.Path) {
	switch {
	case target.IsReview():
	case target.IsCollection():
		b.WarnAt(path, "a POST to %s is a dry run, and stores nothing; generate the object to store it", target.Resource.Resource)
	default:
		b.WarnAt(path, "a POST to an object or its subresource cannot be a dry run, and fails in a cluster")
	}
}

func (c *apiCall) load(s *eval.State) (value.Value, error) {
	call, err := c.substitute(s)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	if err := c.checkPath(s, call.Path); err != nil {
		return value.Value{}, err
	}
	reply, err := s.Call(call)
	if err == nil && reply.StatusCode/100 != 2 {
		err = statusError(call, reply)
	}
	if err != nil {
		mayDefault := !errors.Is(err, eval.ErrRefused) && s.Context().Err() == nil && (!s.ForCleanup || foundNothing(call, reply))
		if mayDefault && !c.fallback.IsNull() {
			return c.fallback, nil
		}
		return value.Value{}, fmt.Errorf("failed to fetch data for APICall: %s: %w", describe(call), err)
	}
	if err := charge(s, reply.Bytes); err != nil {
		return value.Value{}, err
	}
	if !reply.IsJSON {
		return value.Value{}, fmt.Errorf("%s: the reply is not JSON", describe(call))
	}
	return c.query.apply(s, reply.Value)
}

// foundNothing reports whether a reply says that an object does not exist. The API server
// also answers 404 for a resource that it does not serve, but then names no object.
func foundNothing(call eval.Call, reply eval.Loaded) bool {
	return reply.StatusCode == http.StatusNotFound && (call.URL != "" || reply.Value.At("details", "name").Str() != "")
}

func (c *apiCall) substitute(s *eval.State) (_ eval.Call, err error) {
	text := func(t *template.Template) (result string) {
		if err == nil {
			result, err = s.Text(t)
		}
		return result
	}
	call := eval.Call{Method: c.method, Path: text(c.path), URL: text(c.url), CABundle: text(c.caBundle)}
	if c.url != nil {
		call.Headers = map[string]string{}
		if c.method == http.MethodPost {
			call.Headers["Content-Type"] = "application/json"
		}
		for _, header := range c.headers {
			call.Headers[http.CanonicalHeaderKey(text(header.key))] = text(header.value)
		}
	}
	if c.method != http.MethodPost {
		return call, err
	}
	members := make([]value.Member, len(c.data))
	for i, member := range c.data {
		if members[i].Key = text(member.key); err == nil {
			members[i].Value, err = member.value.Eval(&s.Scope)
		}
	}
	body := value.Object(members...)
	if err == nil {
		err = s.Spend(body.Size(s.Remaining()))
	}
	if err == nil {
		call.Body = body.AppendJSON(nil)
	}
	return call, err
}

// describe names a call without the parts that may hold a credential: the
// query, and all of a service's URL but its host.
func describe(call eval.Call) string {
	target, _, _ := strings.Cut(call.Path, "?")
	if u, err := url.Parse(call.URL); err == nil && u.Host != "" {
		target = u.Scheme + "://" + u.Host
	}
	return strings.TrimSpace(fmt.Sprintf("%s %.300s", call.Method, target))
}

// statusError quotes only the API server, and only about a read: other replies
// may repeat what was sent.
func statusError(call eval.Call, reply eval.Loaded) error {
	if call.URL == "" && call.Method == http.MethodGet && reply.Value.At("kind").Str() == "Status" {
		return eval.Rejection(call.Method, reply.StatusCode, reply.Value)
	}
	return fmt.Errorf("HTTP %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
}
