package engine_test

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// cpuSpec has millicores and minutes side by side.
const cpuSpec = `spec: {timeout: 30m, containers: [
	{name: a, timeout: 30m, resources: {requests: {cpu: 100m}, limits: {cpu: 500m}}},
	{name: b, timeout: 5m, resources: {requests: {cpu: 200m}, limits: {cpu: "2"}}}]}`

func TestMillicoresAndMinutes(t *testing.T) {
	const (
		containers = "request.object.spec.containers"
		cpu        = containers + "[0].resources.requests.cpu"
		requests   = containers + "[].resources.requests.cpu"
		limits     = containers + "[].resources.limits.cpu"
		timeout    = "request.object.spec.timeout"
		both       = containers + "[].{c: resources.requests.cpu, t: timeout}"

		belowOneCore   = `operator: LessThan, value: 1`
		aboveOneMinute = `operator: GreaterThan, value: 60`
	)
	variable := func(name, definition string) string { return `{name: ` + name + `, variable: {` + definition + `}}` }
	query := func(expression string) string { return variable("v", `jmesPath: "`+expression+`"`) }
	// Each condition holds, for the first element if there is a list.
	for name, c := range map[string]struct{ context, list, key, comparison string }{
		"a field":                  {key: cpu, comparison: belowOneCore},
		"a default":                {key: cpu + " || '0'", comparison: belowOneCore},
		"a default in parentheses": {key: "(request.object.no || " + cpu + ")", comparison: belowOneCore},
		"a default that applies":   {key: "not_null(request.object.spec.cpu, '100m')", comparison: belowOneCore},
		"a filter":                 {key: containers + "[?name == 'a'].resources.requests.cpu | [0]", comparison: belowOneCore},
		"a pipe":                   {key: containers + "[0].resources | requests | values(@)[0]", comparison: belowOneCore},
		"sum":                      {key: "sum(" + requests + ")", comparison: `operator: Equals, value: 0.3`},
		"sum over map":             {key: "sum(map(&(resources.requests.cpu || '0'), " + containers + "))", comparison: belowOneCore},
		"add":                      {key: "add('100m', " + cpu + ")", comparison: belowOneCore},
		"a nested variable":        {key: "multiply('{{ " + cpu + " }}', `2`)", comparison: belowOneCore},
		"max":                      {key: "max(" + requests + ")", comparison: belowOneCore},
		"max of cores and less":    {key: "max(" + limits + ")", comparison: `operator: Equals, value: "2"`},
		"min of cores and less":    {key: "min(" + limits + ")", comparison: `operator: Equals, value: 0.5`},
		"max_by":                   {key: "max_by(" + containers + ", &resources.limits.cpu).name", comparison: `operator: Equals, value: b`},
		"sort":                     {key: "sort(" + limits + ")[-1]", comparison: `operator: Equals, value: "2"`},
		"sort_by":                  {key: "sort_by(" + containers + ", &resources.limits.cpu)[-1].name", comparison: `operator: Equals, value: b`},
		"sort of equal amounts":    {key: "join(' and ', sort(['1Gi', '1024Mi', '2']))", comparison: `operator: Equals, value: 2 and 1024Mi and 1Gi`},
		"a jmesPath":               {context: query(cpu), key: "v", comparison: belowOneCore},
		"a computed jmesPath":      {context: query(containers + "[?name != '{{ request.name }}'].resources.requests.cpu"), key: "v[0]", comparison: belowOneCore},
		"a value":                  {context: variable("v", `value: "{{ `+cpu+` }}"`), key: "v", comparison: belowOneCore},
		"a member of a value":      {context: variable("v", `value: {c: "{{ `+cpu+` }}"}`), key: "v.c", comparison: belowOneCore},
		"a jmesPath over a value":  {context: variable("v", `value: "{{ `+containers+` }}", jmesPath: "[0].resources.requests.cpu"`), key: "v", comparison: belowOneCore},
		"a variable's default":     {context: variable("v", `jmesPath: request.object.no, default: "{{ `+cpu+` }}"`), key: "v", comparison: belowOneCore},
		"a variable with dots":     {context: variable("v.c", `jmesPath: "`+cpu+`"`), key: "v.c", comparison: belowOneCore},
		"a variable named cpu":     {context: variable("cpu", `value: 100m`), key: "cpu", comparison: belowOneCore},
		"two variables":            {context: query(requests) + `, ` + variable("total", `jmesPath: sum(v)`), key: "total", comparison: belowOneCore},
		"a call": {context: `{name: v, apiCall: {urlPath: /echo, method: POST, data: [{key: pod, value: "{{ request.object.spec }}"}],
			jmesPath: "sum(pod.containers[].resources.requests.cpu)"}}`, key: "v", comparison: belowOneCore},
		"an element":                  {list: requests, key: "element", comparison: belowOneCore},
		"an element of a variable":    {context: query(requests), list: "v", key: "element0", comparison: belowOneCore},
		"a member of an element":      {list: both, key: "element.c", comparison: belowOneCore},
		"a built field named cpu":     {list: containers + "[].{cpu: timeout}", key: "element.cpu", comparison: belowOneCore},
		"a literal's field named cpu": {list: "`[{\\\"cpu\\\": \\\"500m\\\"}]`", key: "element.cpu", comparison: belowOneCore},
		"an element from items":       {list: "items(" + containers + "[0].resources.limits, 'key', 'value')", key: "element.value", comparison: belowOneCore},
		"a number from a cpu field":   {key: "to_number(" + containers + "[1].resources.limits.cpu)", comparison: `operator: GreaterThan, value: 500m`},
		"minutes and seconds":         {key: timeout, comparison: aboveOneMinute},
		"minutes and hours":           {context: query(timeout), key: "v", comparison: `operator: LessThan, value: 1h`},
		"minutes in a variable":       {context: query(timeout), key: "v", comparison: `operator: Equals, value: 1800`},
		"minutes that hide a cpu":     {context: query(cpu) + `, ` + query(timeout), key: "v", comparison: aboveOneMinute},
		"minutes beside a cpu":        {list: both, key: "element.t", comparison: aboveOneMinute},
		"minutes filtered by cpu":     {key: containers + "[?resources.requests.cpu].timeout | [0]", comparison: aboveOneMinute},
		"minutes ordered by cpu":      {key: "max_by(" + containers + ", &resources.requests.cpu).timeout", comparison: aboveOneMinute},
		"minutes if there is a cpu":   {key: cpu + " && " + timeout, comparison: aboveOneMinute},
		"the greatest of minutes":     {key: "max(" + containers + "[].timeout)", comparison: `operator: Equals, value: 1800`},
		"the greatest of other text":  {key: "max(['10', '9', '1x'])", comparison: `operator: Equals, value: "9"`},
	} {
		t.Run(name, func(t *testing.T) {
			body := `deny: {conditions: [{key: "{{ ` + c.key + ` }}", ` + c.comparison + `}]}`
			if c.list != "" {
				body = `foreach: [{list: "(` + c.list + `) | [:1]", ` + body + `}]`
			}
			policy := clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, context: [` + c.context + `], validate: {` + body + `}}]`)
			subject := `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: shop}, ` + cpuSpec + `}`
			e := engine.New(sourceCluster{newCluster(t)}, engine.Options{})
			if got := describe(validate(t, e, review{object: subject}, policy).Results); !strings.HasPrefix(got, "fail") {
				t.Errorf("the condition does not hold: got %q", got)
			}
		})
	}
}
