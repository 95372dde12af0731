package filter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// cluster names each resource after its kind, and binds roles to ana alone.
type cluster struct{}

func (cluster) KindFor(_ context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	if resource.Resource == "Unknown" {
		return engine.APIResource{}, errors.New("discovery failed")
	}
	return engine.APIResource{Kind: resource.GroupVersion().WithKind(resource.Resource)}, nil
}

func (cluster) Roles(_ context.Context, user authenticationv1.UserInfo, _ string) (roles, clusterRoles []string, err error) {
	if user.Username != "ana" {
		return nil, nil, errors.New("lookup failed")
	}
	return []string{"shop:deployer"}, []string{"view"}, nil
}

func newFilter(args ...string) (*Filter, error) {
	var options Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return New(cluster{}, "sluice", options)
}

func TestExempts(t *testing.T) {
	for _, test := range []struct {
		flags string
		// request is group/Kind/subresource namespace/name user/group.
		request string
		want    string
	}{
		{"", "/Pod/ shop/web ana/dev", "false"},
		{"", "/Pod/ kube-system/web ana/dev", "true"},
		{"", "/Pod/exec kube-public/web ana/dev", "true"},
		{"", "/Pod/exec shop/web ana/dev", "false"},
		{"", "/Pod/binding shop/web ana/dev", "true"},
		{"", "apps/ReplicaSet/scale shop/web ana/dev", "false"},
		{"", "apps/Deployment/scale shop/web ana/dev", "false"},
		{"", "/Node/ /n1 ana/dev", "true"},
		{"", "/Namespace/ kube-system/kube-system ana/dev", "true"},
		{"", "/Namespace/ shop/shop ana/dev", "false"},
		{"", "/ConfigMap/ shop/kube-system ana/dev", "false"},
		{"--extra-resource-filters=[*/*,shop,*]", "/Pod/ shop/web ana/dev", "true"},
		{"--extra-resource-filters=[*/*,shop,*]", "/Pod/ kube-system/web ana/dev", "true"},
		{"--extra-resource-filters=[*/*,shop,*]", "/Pod/ bank/web ana/dev", "false"},
		{"", "/Pod/ shop/web n1/system:nodes", "true"},
		{"", "/Unknown/status shop/web ana/dev", "finding the kind of Unknown: discovery failed"},

		{"--resource-filters=", "/Pod/ kube-system/web ana/dev", "false"},
		{"--resource-filters=", "/Secret/ sluice/tls ana/dev", "true"},
		{"--resource-filters=", "sluice.dev/UpdateRequest/ shop/a ana/dev", "true"},
		{"--resource-filters=", "sluice.dev/UpdateRequest/status shop/a ana/dev", "true"},
		{"--resource-filters=[*,shop,w?b]", "/Pod/ shop/web ana/dev", "true"},
		{"--resource-filters=[*,shop,w?b]", "/Pod/exec shop/web ana/dev", "false"},
		{"--resource-filters=[apps/v1/Pod,*,*]", "/Pod/ shop/web ana/dev", "false"},
		{"--resource-filters=[Pod/exec,*,*]", "/Pod/ephemeralcontainers shop/web ana/dev", "false"},
		{"--resource-filters=[Pod,shop,*]", "/Pod/ephemeralcontainers shop/web ana/dev", "true"},
		{"--resource-filters=[Pod,shop,*]", "/Pod/resize shop/web ana/dev", "true"},
		{"--resource-filters=[Pod,shop,*]", "/Pod/eviction shop/web ana/dev", "true"},
		{"--resource-filters=[Deployment,shop,*]", "apps/Deployment/scale shop/web ana/dev", "true"},
		{"--resource-filters=[Pod]", "/Pod/ shop/web ana/dev", "false"},
		{"--resource-filters=[Namespace,,shop]", "/Namespace/ shop/shop ana/dev", "true"},

		{"--exclude-usernames=a*", "/Pod/ shop/web ana/dev", "true"},
		{"--exclude-usernames=!ana", "/Pod/ shop/web ana/system:nodes", "false"},
		{"--exclude-usernames=!ana", "/Pod/ kube-system/web ana/dev", "true"},
		{"--exclude-roles=shop:*", "/Pod/ shop/web ana/dev", "true"},
		{"--exclude-cluster-roles=admin", "/Pod/ shop/web ana/dev", "false"},
		{"--exclude-groups=dev --exclude-cluster-roles=!view", "/Pod/ shop/web ana/dev", "false"},
		{"--exclude-roles=shop:*", "/Pod/ shop/web bo/dev", "finding the roles of bo: lookup failed"},
		{"--exclude-groups=dev --exclude-roles=!a:b", "/Pod/ shop/web bo/dev", "finding the roles of bo: lookup failed"},
	} {
		f, err := newFilter(strings.Fields(test.flags)...)
		if err != nil {
			t.Fatal(err)
		}
		p := strings.Split(strings.ReplaceAll(test.request, " ", "/"), "/")
		kind := p[1]
		if p[2] != "" {
			kind = "Options"
		}
		// The name is only in the object, as it is for a deletecollection.
		request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
			"request":{"uid":"1","operation":"DELETE","kind":{"group":%[1]q,"version":"v1","kind":%[8]q},
			"resource":{"group":%[1]q,"version":"v1","resource":%[2]q},"subResource":%[3]q,"namespace":%[4]q,
			"oldObject":{"metadata":{"name":%[5]q}},"userInfo":{"username":%[6]q,"groups":[%[7]q]}}}`,
			p[0], p[1], p[2], p[3], p[4], p[5], p[6], kind))
		if err != nil {
			t.Fatal(err)
		}
		exempt, err := f.Exempts(t.Context(), request)
		got := fmt.Sprint(exempt)
		if err != nil && !exempt {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s, %s: got %s, want %s", test.flags, test.request, got, test.want)
		}
	}
}

func TestExemptsObject(t *testing.T) {
	f, err := newFilter("--resource-filters='[Pod, shop, *]',\n'[*/*,ops,*]'")
	if err != nil {
		t.Fatal(err)
	}
	pod, namespace := schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	if !f.ExemptsObject(pod, "shop", "web") || !f.ExemptsObject(namespace, "", "ops") || f.ExemptsObject(namespace, "", "shop") {
		t.Error("want Pods in shop and the Namespace ops exempt, but not the Namespace shop")
	}
}

func TestMalformedFilters(t *testing.T) {
	for text, want := range map[string]string{
		"[Pod,a,b":        `expected [kind,namespace,name] at "[Pod,a,b"`,
		"Pod,a,b]":        `expected [kind,namespace,name] at "Pod,a,b]"`,
		"[Pod,a [Node]":   `expected [kind,namespace,name] at "[Pod,a [Node]"`,
		"[Pod,a,b,c]":     "[Pod,a,b,c] has more than a kind, a namespace and a name",
		"[,a,b]":          "[,a,b] does not start with a kind",
		"[a/b/c/d/e,a,b]": "[a/b/c/d/e,a,b] does not start with a kind",
	} {
		for _, flag := range []string{"--resource-filters", "--extra-resource-filters"} {
			if _, err := newFilter(flag + "=" + text); err == nil || err.Error() != flag+": "+want {
				t.Errorf("%s=%s: got %v, want %s", flag, text, err, want)
			}
		}
	}
}

func FuzzResources(f *testing.F) {
	f.Add(defaultResources)
	f.Add("[]][")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseResources(text)
		count := 0
		for _, filters := range parsed {
			count += len(filters)
		}
		if err == nil && count != strings.Count(text, "[") {
			t.Errorf("%q gave %d filters", text, count)
		}
	})
}
