package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// mergeEach returns a function that merges entry into a Pod's containers, once for each of them.
func mergeEach(t *testing.T, entry string, containers ...string) func() engine.Response {
	t.Helper()
	e := newEngine(t)
	set := compile(t, e, clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, mutate: {foreach: [
		{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [`+entry+`]}}}]}}]`))
	request := review{object: `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop},
		spec: {containers: [` + strings.Join(containers, ", ") + `]}}`}.decode(t, e)
	return func() engine.Response {
		response, err := e.Mutate(t.Context(), set, request)
		if got := describe(response.Results); err != nil || !strings.HasPrefix(got, "pass") {
			t.Fatalf("got %q, %v", got, err)
		}
		return response
	}
}

func TestARepeatedWildcardMergeTakesLinearWork(t *testing.T) {
	for name, entry := range map[string]string{
		"any name":       `{(name): "*", imagePullPolicy: Always}`,
		"an image":       `{(image): "*:latest", imagePullPolicy: Always}`,
		"a variable":     `{(name): "?*", workingDir: "/{{ request.namespace }}"}`,
		"a single name":  `{name: "{{ element.name }}", (image): "*:latest", imagePullPolicy: Always}`,
		"an inner entry": `{(name): "*", env: [{name: A, value: a}]}`,
	} {
		allocations := func(count int) float64 {
			containers := make([]string, count)
			for i := range containers {
				containers[i] = fmt.Sprintf(`{name: c%d, image: "app:latest"}`, i)
			}
			mutate := mergeEach(t, entry, containers...)
			return testing.AllocsPerRun(1, func() { mutate() })
		}
		// Four times the elements take four times the work if it is linear, and sixteen if it is quadratic.
		if few, many := allocations(50), allocations(200); many > 8*few {
			t.Errorf("%s: %.0f allocations for 50 containers, but %.0f for 200", name, few, many)
		}
	}
}

func TestAMergeIsRepeatedWhileItHasAnEffect(t *testing.T) {
	containers := []string{`{name: a, image: v3}`, `{name: b, image: v1}`, `{name: c, image: v1}`, `{name: d, image: v1}`}
	for name, c := range map[string]struct{ entries, want string }{
		"each merge enables the next":  {`{(image): "v1*", image: v2}, {(image): "v2*", image: v4}, {(image): "v4*", image: last}`, `"last"`},
		"another patch after the same": {`{(name): "*", workingDir: "/{{ element.image }}"}`, `"/v3"`},
	} {
		if got := string(mergeEach(t, c.entries, containers...)().Patch); !strings.Contains(got, c.want) {
			t.Errorf("%s: the patch %s lacks %s", name, got, c.want)
		}
	}
}
