package apipath

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	for written, want := range map[string]string{
		"/api/v1/pods":                                   "/v1 pods |||",
		"api/v1/namespaces/":                             "/v1 namespaces |||",
		"/api/v1/namespaces/shop":                        "/v1 namespaces ||shop|",
		"/apis/apps/v1/namespaces/shop/deployments?a=b":  "apps/v1 deployments |shop||",
		"/api/v1/namespaces/shop/pods/a/proxy/b":         "/v1 pods |shop|a|proxy/b",
		"/api/v1/namespaces/shop/pods/%2e%2e/secrets/a":  "/v1 secrets |shop|a|",
		"/api/v1/namespaces/shop/pods%2Fa%2Fexec":        "/v1 pods |shop|a|exec",
		"/apis/authorization.k8s.io/v1/accessreviews":    "authorization.k8s.io/v1 accessreviews ||| review",
		"/apis/authorization.k8s.io.example.com/v1/cars": "authorization.k8s.io.example.com/v1 cars |||",
		"/apis/apps/v1":                                  "",
		"/version":                                       "",
		"//host/api/v1/pods":                             "",
		"/%zz":                                           "",
	} {
		var got string
		p, ok := Parse(written)
		if ok {
			got = fmt.Sprintf("%s/%s %s |%s|%s|%s", p.Resource.Group, p.Resource.Version, p.Resource.Resource, p.Namespace, p.Name, p.Subresource)
		}
		if p.IsReview() {
			got += " review"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}
