package check

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestServiceCalls(t *testing.T) {
	url := func(text string) map[string]any {
		return map[string]any{"apiCall": map[string]any{"service": map[string]any{"url": text}}}
	}
	cel := func(text string) map[string]any { return map[string]any{"expression": text} }
	for _, c := range []struct {
		spec map[string]any
		// want has the hosts, with ? for one that is computed.
		want string
	}{
		{url("http://Owners.ci:80/{{ request.name }}"), "owners.ci:80"},
		{url("https://[::1]:8443"), "[::1]:8443"},
		{url("https://{{ host }}/a"), "?"},
		{url("https://owners.{{ domain }}/a"), "?"},
		{cel(`http.Get("https://a.test/x").ok && http.post('https://b.test', {}).ok`), "a.test b.test"},
		{cel(`http.Client(string(variables.ca)).Get("https://a.test/" + object.metadata.name)`), "a.test"},
		{cel(`http.Get("https://a" + variables.domain)`), "?"},
		{cel(`http.Get(variables.url)`), "?"},
		{cel(`object.spec.http.paths.all(p, p.path != "https://a.test")`), ""},
		{map[string]any{"message": `Do not use http.Get("https://a.test")`}, ""},
	} {
		var hosts []string
		for _, call := range serviceCalls(&unstructured.Unstructured{Object: map[string]any{"spec": c.spec}}) {
			if call.target == nil {
				hosts = append(hosts, "?")
			} else {
				hosts = append(hosts, call.target.Host)
			}
		}
		if got := strings.Join(hosts, " "); got != c.want {
			t.Errorf("%v: got %q, want %q", c.spec, got, c.want)
		}
	}
}
