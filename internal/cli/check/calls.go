package check

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// serviceCall is a request that a policy makes to something other than the API server.
type serviceCall struct {
	field string
	// target has only a scheme and a host, since the rest may hold a credential. It is nil if the host is computed.
	target *url.URL
}

var (
	// httpCall matches the start of a call in CEL, and its first argument as far as that is a literal.
	httpCall = regexp.MustCompile(`\bhttp\s*\.\s*(?:[Cc]lient\s*\((?s:.*?)\)\s*\.\s*)?(?:[Gg]et|[Pp]ost)\s*\(\s*(?:["']([^"']*)["']\s*(\+)?)?`)
	// origin matches a URL whose host is written out in full.
	origin = regexp.MustCompile(`^\s*(https?)://(?:[^/?#@]*@)?([\w.:\[\]-]+)\s*(?:[/?#]|$)`)
)

// serviceCalls finds the calls of a policy, an exception or a global context entry.
func serviceCalls(object *unstructured.Unstructured) (calls []serviceCall) {
	var visit func(key string, value any, path *field.Path)
	visit = func(key string, value any, path *field.Path) {
		switch value := value.(type) {
		case map[string]any:
			if address, found, _ := unstructured.NestedString(value, "service", "url"); found && key == "apiCall" {
				calls = append(calls, serviceCall{path.Child("service", "url").String(), targetOf(address)})
			}
			for _, member := range slices.Sorted(maps.Keys(value)) {
				visit(member, value[member], path.Child(member))
			}
		case []any:
			for i, item := range value {
				visit(key, item, path.Index(i))
			}
		case string:
			if !strings.HasSuffix(strings.ToLower(key), "expression") {
				return
			}
			for _, match := range httpCall.FindAllStringSubmatch(value, -1) {
				address := match[1]
				if match[2] != "" {
					address += "{{ }}" // More is appended to it.
				}
				calls = append(calls, serviceCall{path.String(), targetOf(address)})
			}
		}
	}
	visit("spec", object.Object["spec"], field.NewPath("spec"))
	return calls
}

func targetOf(address string) *url.URL {
	match := origin.FindStringSubmatch(address)
	if match == nil {
		return nil
	}
	return &url.URL{Scheme: match[1], Host: strings.ToLower(match[2])}
}

// callWarnings are for the calls of an object that a Sluice with these allowed hosts may refuse.
func callWarnings(object *unstructured.Unstructured, allowed cluster.Allowlist) (warnings []engine.Warning) {
	for _, call := range serviceCalls(object) {
		warning := engine.Warning{Field: call.field}
		switch {
		case object.GetNamespace() != "":
			warning.Message = "calls a service, which a namespaced policy may not do"
		case call.target == nil:
			warning.Message = "calls a service whose host is computed, and must be in --http-allowed-hosts"
		case !allowed.Has(call.target):
			warning.Message = "calls " + call.target.Host + ", which must be in --http-allowed-hosts"
		default:
			continue
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// checkCalls lists the hosts that policies call, and blocks on those that Sluice would refuse.
func (r *Report) checkCalls(objects []*unstructured.Unstructured) {
	callers := map[string]sets.Set[string]{}
	hosts := sets.New[string]()
	for _, object := range objects {
		calls := serviceCalls(object)
		if len(calls) > 0 && object.GetNamespace() != "" {
			r.block(false, "%s calls a service, which a namespaced policy may not do; make it a cluster-wide one", titleOf(object))
			continue
		}
		if len(r.allowed) == 0 && slices.ContainsFunc(calls, func(call serviceCall) bool { return call.target == nil }) {
			r.block(false, "%s calls a service whose host is computed; add that host to --http-allowed-hosts", titleOf(object))
		}
		for _, call := range calls {
			if call.target == nil {
				continue
			}
			hosts.Insert(call.target.Host)
			if !r.allowed.Has(call.target) {
				callers[call.target.Host] = sets.New(titleOf(object)).Union(callers[call.target.Host])
			}
		}
	}
	if len(hosts) > 0 {
		r.Settings.listFlag("http-allowed-hosts", sets.List(hosts))
	}
	for _, host := range slices.Sorted(maps.Keys(callers)) {
		r.block(true, "Sluice would refuse the calls to %s, by %s; add it to --http-allowed-hosts", host, some(sets.List(callers[host])))
	}
}
